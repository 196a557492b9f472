"""What users do besides a run."""
