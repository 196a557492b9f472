"""Typed settings, and their way in and out of YAML, CSV and the `_meta` tables."""
