"""Golden values: for each field, the best record's value and that record's key."""

import operator
from functools import reduce

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from idr_spark.config.golden_fields import PROFILE_COLUMNS, GoldenField, Pick, included_fields, profile_fields
from idr_spark.config.schema import Config
from idr_spark.transforms.frames import mapped
from idr_spark.transforms.records import attribute
from idr_spark.transforms.times import from_text
from idr_spark.values.text import WHITESPACE

LINEAGE = "ARRAY<STRUCT<field_name: STRING, bundle_name: STRING, entity_key: STRING>>"
FAR = 1 << 62


def golden_values(members: DataFrame, config: Config, *also: Column) -> DataFrame:
    """One row for each `cluster`, with a column for each pick. `also` are aggregates to take along."""
    picks = _picks(config)
    for index, pick in enumerate(picks):
        members = members.withColumn(f"pick_{index}", _candidate(pick, config))
    aggregates = [
        (F.sort_array(F.collect_list(name)) if pick.strategy == "COLLECT" else F.min(name)).alias(name)
        for pick, name in ((pick, f"pick_{index}") for index, pick in enumerate(picks))
    ]
    return members.groupBy("cluster").agg(F.first("resolved_id").alias("resolved_id"), *also, *aggregates)


def with_golden_columns(picked: DataFrame, config: Config) -> DataFrame:
    """Turns the picks into the predecessor's four columns, `fields` and `lineage`."""
    picks = _picks(config)

    def winner(field: GoldenField) -> Column:
        return F.col(f"pick_{picks.index(field.pick)}")

    profile = dict.fromkeys(PROFILE_COLUMNS, F.lit(None).cast("string"))
    profile |= {field.name: _value(field, winner(field)) for field in profile_fields(config)}
    fields = included_fields(config)
    values = F.create_map(*(part for f in fields for part in (F.lit(f.name), _value(f, winner(f)))))
    lineage = F.concat(*(_lineage(field, winner(field)) for field in fields), F.array())
    golden = {"fields": values.cast("map<string,string>"), "lineage": lineage.cast(LINEAGE)}
    return picked.withColumns(profile | golden).drop(*(f"pick_{index}" for index in range(len(picks))))


def _picks(config: Config) -> list[Pick]:
    return list(dict.fromkeys(field.pick for field in (*profile_fields(config), *included_fields(config))))


def _candidate(pick: Pick, config: Config) -> Column:
    """A struct that is smallest for the best record, or null where the record has nothing to give."""
    values = [attribute(config, name) for name in pick.attributes]
    has_value = reduce(operator.or_, (value.isNotNull() for value in values))
    rank, age = _source_rank(pick, config), _age(pick, config)
    alike = Window.partitionBy("cluster", *values)
    order = [rank, age] if pick.strategy == "SOURCE_PRIORITY" else [age, rank]
    if pick.strategy == "MOST_FREQUENT":
        order.insert(0, -F.count("*").over(alike))
    if pick.strategy == "VALUE_PRIORITY":
        order.insert(0, _value_rank(values[0], pick))
    if pick.strategy == "LONGEST":
        order.insert(0, -F.length(F.trim(F.concat_ws("", *values))))
    if pick.strategy == "COLLECT":
        has_value &= F.row_number().over(alike.orderBy(*order, "entity_key")) == 1
        order = values
    ranking = [column.alias(f"by_{n}") for n, column in enumerate(order)]
    given = [value.alias(f"value_{n}") for n, value in enumerate(values)]
    return F.when(has_value, F.struct(*ranking, F.col("entity_key"), *given))


def _value_rank(value: Column, pick: Pick) -> Column:
    """The place in the priority list, whatever the case. Values that it lacks come last."""
    places = {text.lower(): place for place, text in reversed(list(enumerate(pick.priority)))}
    return mapped(F.lower(F.btrim(value, F.lit(WHITESPACE))), places, len(pick.priority))


def _source_rank(pick: Pick, config: Config) -> Column:
    """The place in the priority list, by namespace or else by source, and within a place the trust rank."""
    sources = config.active_sources
    priority = () if pick.strategy == "VALUE_PRIORITY" else pick.priority
    places = {name.lower(): place for place, name in reversed(list(enumerate(priority)))}
    unlisted = len(priority)
    by_source = {
        s.table_id: places.get(s.table_id.lower(), places.get((s.source_name or "").lower(), unlisted))
        for s in sources
    }
    place = mapped(F.col("table_id"), by_source, unlisted) if places else F.lit(0)
    if places and any(source.namespace_expr for source in sources):
        place = mapped(F.lower("namespace"), places, place)
    trust = mapped(F.col("table_id"), {source.table_id: source.trust_rank for source in sources}, 0)
    return F.shiftleft(place.cast("long"), 33) + trust


def _age(pick: Pick, config: Config) -> Column:
    time = F.col("watermark_value" if pick.recency_field else "record_time")
    if pick.recency_field in config.attribute_names:
        time = from_text(attribute(config, pick.recency_field))
    moment = F.coalesce(F.unix_micros(time), F.lit(-FAR if pick.nulls_low else FAR))
    return -moment if pick.latest else moment


def _value(field: GoldenField, winner: Column) -> Column:
    value = winner[f"value_{field.pick.attributes.index(field.attribute)}"]
    return F.when(F.size(winner) > 0, F.to_json(value)) if field.pick.strategy == "COLLECT" else value


def _lineage(field: GoldenField, winner: Column) -> Column:
    def entry(key: Column) -> Column:
        names = [F.lit(field.name).alias("field_name"), F.lit(field.bundle).alias("bundle_name")]
        return F.struct(*names, key.alias("entity_key"))

    if field.pick.strategy == "COLLECT":
        return F.transform(winner["entity_key"], entry)
    return F.when(_value(field, winner).isNotNull(), F.array(entry(winner["entity_key"]))).otherwise(
        F.array()
    )
