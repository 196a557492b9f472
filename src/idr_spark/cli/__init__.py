"""The `idr` command."""
