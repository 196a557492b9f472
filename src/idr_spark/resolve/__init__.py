"""The logic of a run that needs no Spark: plain functions from Arrow tables to Arrow tables."""
