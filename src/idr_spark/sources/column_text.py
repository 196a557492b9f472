"""The one text of each column type."""

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from idr_spark.values.numbers import float_texts


def as_text(column: Column, kind: T.DataType, keep_arrays: bool = False) -> Column:
    """With `keep_arrays`, an array, also of arrays, becomes one array of text."""
    if isinstance(kind, T.ArrayType) and keep_arrays:
        element = kind.elementType
        if isinstance(element, T.ArrayType):
            return as_text(F.flatten(F.array_compact(column)), element, keep_arrays)
        if _is_float(element):
            return _float_text(column, kind)
        return F.transform(column, lambda item: as_text(item, element))
    if _is_float(kind):
        return _float_text(column, kind)
    if isinstance(kind, T.DecimalType):
        digits = column.try_cast("string")  # `cast` writes small numbers with an exponent outside ANSI mode
        return F.rtrim(F.rtrim(digits, F.lit("0")), F.lit(".")) if kind.scale > 0 else digits
    return F.lower(F.hex(column)) if isinstance(kind, T.BinaryType) else column.cast("string")


def is_compound(kind: T.DataType) -> bool:
    """Such a value has text even when all its parts are null, which would link strangers."""
    return (
        is_compound(kind.elementType)
        if isinstance(kind, T.ArrayType)
        else isinstance(kind, T.StructType | T.MapType)
    )


def _is_float(kind: T.DataType) -> bool:
    return isinstance(kind, T.DoubleType | T.FloatType)


def _float_text(column: Column, kind: T.DataType) -> Column:
    """In Python, since Java's text of a float depends on its version."""
    import pandas as pd

    is_array = isinstance(kind, T.ArrayType)
    number = pa.float32() if "float" in kind.simpleString() else pa.float64()

    def texts(numbers: pd.Series) -> pd.Series:
        return float_texts(pa.array(numbers, pa.list_(number) if is_array else number)).to_pandas()

    text: T.DataType = T.ArrayType(T.StringType()) if is_array else T.StringType()
    return F.pandas_udf(texts, text)(column)  # type: ignore[call-overload]
