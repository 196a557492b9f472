"""`idr report`: one self-contained HTML page. `gather` reads with Spark; the rest is plain Python."""
