"""A model of format 1 lists its common e-mails and phones in the forms of release 0.1.0."""

from collections import Counter

import pyarrow as pa

from idr_spark.modeling.model import Comparison, Model
from idr_spark.values.comparable import clean

FORMER_PHONE_DIGITS = 9


def upgraded_model(model: Model) -> Model:
    """With the same weights. A value that was known to be common, such as a shop's phone, still is."""
    if model.format > 1:
        return model
    return model.model_copy(update={"format": 2, "comparisons": tuple(map(_upgraded, model.comparisons))})


def _upgraded(comparison: Comparison) -> Comparison:
    frequencies = comparison.frequencies
    if comparison.kind == "phone":
        frequencies = frequencies.model_copy(update={"last_characters": FORMER_PHONE_DIGITS})
    if comparison.kind == "email":
        addresses = clean("email", pa.array(list(frequencies.common), pa.string())).to_pylist()
        common: Counter[str] = Counter()
        for address, holders in zip(addresses, frequencies.common.values(), strict=True):
            common.update({address: holders} if address else {})
        frequencies = frequencies.model_copy(update={"common": dict(common)})
    return comparison.model_copy(update={"frequencies": frequencies})
