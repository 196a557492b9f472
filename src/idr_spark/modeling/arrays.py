"""Small tools for Arrow arrays of text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idr_spark.values.series import Cleaner, from_arrow, to_arrow


def replace(values: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(values, pattern, replacement)


def part_of(values: pa.Array, part: Cleaner) -> pa.Array:
    """Applies a function of `values/` to each distinct value once."""
    encoded = values.dictionary_encode()
    return to_arrow(part(from_arrow(encoded.dictionary))).take(encoded.indices)


def as_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def as_mask(condition: pa.Array) -> np.ndarray:
    return pc.fill_null(condition, False).to_numpy(zero_copy_only=False)


def keep_tokens(tokens: pa.ListArray, keep: np.ndarray) -> pa.Array:
    """Joins each list's kept tokens with spaces. Null where none is kept."""
    owners = pc.list_parent_indices(tokens).to_numpy()
    counts = np.bincount(owners[keep], minlength=len(tokens))
    offsets = pa.array(np.concatenate([[0], np.cumsum(counts)]), pa.int32())
    kept = pa.ListArray.from_arrays(
        offsets, tokens.flatten().filter(pa.array(keep)), mask=pa.array(counts == 0)
    )
    return pc.binary_join(kept, " ")
