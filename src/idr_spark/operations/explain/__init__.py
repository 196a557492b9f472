"""Answers "who is this?" and "why are these two linked, or not?" from the published tables."""
