"""Folders of files, whose names may hold columns, such as `store=007`."""

from pyspark.sql import DataFrameReader
from pyspark.sql.types import StringType, StructField, StructType


def guessed_partitions(reader: DataFrameReader, path: str) -> StructType:
    """With the types that Spark would guess from today's folders. It lists the files, and reads none."""
    return StructType(reader.schema("_no_such_column STRING").load(path).schema.fields[1:])


def without_globs(file: str) -> str:
    """A file's name, for a reader that would take `[` or `*` in it for a pattern."""
    return "".join(f"\\{sign}" if sign in "\\*?[]{}" else sign for sign in file)


def with_text_partitions(schema: StructType, partitions: StructType) -> StructType:
    """As text, `007` stays `007`, whichever other folders there are."""
    names = {name.casefold() for name in partitions.names}
    stored = [field for field in schema if field.name.casefold() not in names]
    return StructType([*stored, *(StructField(name, StringType()) for name in partitions.names)])
