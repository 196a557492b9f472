"""Fuzzy matching: profiling, training and scoring. Only the `spark_*` modules import Spark."""
