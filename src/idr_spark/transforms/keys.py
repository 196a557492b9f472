"""An entity key is `table_id:key` or `table_id:namespace:key`. Records carry it whole, and not its parts."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from idr_spark.config.schema import Config, Source
from idr_spark.values.text import WHITESPACE

# So that namespace `a:b` with key `c` is not namespace `a` with key `b:c`.
ESCAPES = (("%", "%25"), (":", "%3A"))


def entity_key(source: Source, namespace: Column, record_id: Column) -> Column:
    """Null where the record's own key is blank."""
    prefix = [F.lit(f"{source.table_id}:")]
    if source.namespace_expr:
        namespace = F.when(is_filled(namespace), namespace).otherwise(source.table_id)
        for plain, escaped in ESCAPES:
            namespace = F.replace(namespace, F.lit(plain), F.lit(escaped))
        prefix += [namespace, F.lit(":")]
    return F.concat(*prefix, F.when(is_filled(record_id), record_id))


def is_filled(value: Column) -> Column:
    """Trimming several characters is slow, so text that starts with visible ASCII skips it."""
    return value.between("!", "~") | (F.btrim(value, F.lit(WHITESPACE)) != "")


def table_id() -> Column:
    return F.substring_index("entity_key", ":", 1)


def with_key_parts(records: DataFrame, config: Config) -> DataFrame:
    """Adds `table_id`, `namespace` and `record_id`."""
    namespace, record_id = table_id(), _after_colon(F.col("entity_key"))
    if spaced := [source.table_id for source in config.active_sources if source.namespace_expr]:
        own = F.substring_index(record_id, ":", 1)
        for plain, escaped in reversed(ESCAPES):
            own = F.replace(own, F.lit(escaped), F.lit(plain))
        namespace = F.when(table_id().isin(spaced), own).otherwise(namespace)
        record_id = F.when(table_id().isin(spaced), _after_colon(record_id)).otherwise(record_id)
    return records.withColumns({"table_id": table_id(), "namespace": namespace, "record_id": record_id})


def _after_colon(text: Column) -> Column:
    return F.substr(text, F.instr(text, ":") + 1)
