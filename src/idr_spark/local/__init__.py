"""Spark and Delta on one machine."""
