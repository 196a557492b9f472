"""Vectorised 64-bit hashes that are the same on every machine and in every batch."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble unsigned 64-bit integers (the SplitMix64 finaliser)."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def hash_strings(strings: pa.Array) -> np.ndarray:
    """One uint64 per string; 0 stands for null and empty."""
    strings = pc.fill_null(strings.cast(pa.large_string()), "")
    if not pc.sum(pc.binary_length(strings)).as_py():
        return np.zeros(len(strings), np.uint64)
    _, offset_buffer, byte_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, strings.offset * 8)
    content = np.frombuffer(byte_buffer, np.uint8)[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    lengths = np.diff(offsets)
    positions = np.arange(len(content)) - np.repeat(offsets[:-1], lengths)
    multipliers = mix(np.arange(lengths.max(), dtype=np.uint64))
    running = np.zeros(len(content) + 1, np.uint64)
    np.cumsum(multipliers[positions] * (content + np.uint64(1)), out=running[1:])
    hashes = mix(running[offsets[1:]] - running[offsets[:-1]]) | np.uint64(1)
    return np.where(lengths > 0, hashes, np.uint64(0))


def hash_rows(table: pa.Table) -> np.ndarray:
    """One uint64 per row of a table of strings, whatever the order of its columns."""
    hashes = np.zeros(table.num_rows, np.uint64)
    for name in sorted(table.column_names):
        hashes = mix(hashes ^ hash_strings(table[name].combine_chunks()))
    return hashes
