"""Everything that touches the workspace's Delta tables."""
