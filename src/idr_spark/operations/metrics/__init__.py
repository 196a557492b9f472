"""Sends the rows of `metrics_export` to monitoring systems. Only `export` touches Spark."""
