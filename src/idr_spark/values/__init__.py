"""What an e-mail, phone, name, address, date or ID is: its canonical form, its parts, and whether it is junk.

Functions go from one Polars Series of text to another of the same length, with null for "no such value".
Nothing here imports Spark.
"""
