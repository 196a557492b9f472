"""Erasing people: the hashes that keep them out, whom a request means, and the purge of the files."""
