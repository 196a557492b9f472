"""Reading sources, and finding what changed in them."""
