"""What it takes to open a workspace that release 0.1.0 stored, in format 1."""
