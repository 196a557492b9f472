"""Spares an incremental run the comparison of the records that end as they began, which most in a scope do."""

import operator
from functools import reduce

from pyspark.sql import functions as F

from idr_spark.run.context import Context
from idr_spark.run.work import LABELS, TableRows, Work
from idr_spark.store.tables import MEMBERSHIP, RECORDS
from idr_spark.transforms.frames import among, counted, sized, union
from idr_spark.transforms.keys import with_key_parts
from idr_spark.transforms.stable_ids import as_shown


def without_settled(wanted: TableRows, work: Work, context: Context) -> tuple[TableRows, TableRows]:
    """The wanted and the stored rows that are left to compare."""
    if context.result.mode == "FULL" or work.gone is None:
        return wanted, work.replaced
    # Only a record whose content did not change has an `old_component_id`.
    is_settled = reduce(operator.and_, (F.col(name).eqNullSafe(F.col(f"old_{name}")) for name in LABELS))
    records, count = counted(wanted[RECORDS].where(~is_settled), context.keep)
    keys = union(rows.select("entity_key") for rows in (records, work.gone))
    keys = sized(keys, count + context.result.deleted_entities)
    stored = with_key_parts(context.keep(among(work.replaced[RECORDS], keys, "entity_key")), context.config)
    new, old = ({RECORDS: rows, MEMBERSHIP: as_shown(rows, context.config)} for rows in (records, stored))
    return wanted | new, work.replaced | old
