"""The steps of a run. `idr_spark.pipeline` puts them in order."""
