"""Databricks: the entry point of its jobs, and starting and watching them from outside."""
