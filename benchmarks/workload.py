"""Three Delta sources with e-mail, phone and loyalty identifiers, and about as many star edges as records.

Cluster sizes are skewed up to 400, and a tenth of the small clusters are chains.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

SOURCES = ("crm", "web", "pos")
FILE_ROWS = 850_000
SYLLABLES = np.array([a + b for a in "bdfghjklmnprstvz" for b in ("a", "el", "in", "o", "ur")])


def write_files(folder: Path, records: int, seed: int = 1) -> int:
    """Writes the sources as Parquet, and gives the true number of clusters."""
    chance = np.random.default_rng(seed)
    sizes = np.minimum(chance.zipf(2.1, records), 400)
    sizes = sizes[: np.searchsorted(np.cumsum(sizes), records) + 1]
    cluster = np.repeat(np.arange(len(sizes)), sizes)[:records]
    place = np.arange(records) - np.repeat(np.cumsum(sizes) - sizes, sizes)[:records]
    chain = ((sizes <= 10) & (chance.random(len(sizes)) < 0.1))[cluster]
    draw = chance.random(records)
    numbers = {
        "email": cluster * 8 + np.where(chain, place // 2, 0),
        "phone": np.where(chain, cluster * 8 + (place + 1) // 2, np.where(draw < 0.45, cluster * 8, -1)),
        "loyalty": np.where(~chain & (draw > 0.8), cluster, -1),
        "person": cluster,
    }
    for source, rows in zip(SOURCES, np.array_split(chance.permutation(records), len(SOURCES)), strict=True):
        (folder / source).mkdir(parents=True)
        for start in range(0, len(rows), FILE_ROWS):
            part = {name: values[rows[start : start + FILE_ROWS]] for name, values in numbers.items()}
            parquet.write_table(_table(start, part, chance), folder / source / f"{start}.parquet")
    return len(sizes)


def _table(start: int, numbers: dict[str, np.ndarray], chance: np.random.Generator) -> pa.Table:
    def text(*parts):
        return pc.binary_join_element_wise(*parts, "")

    def digits(values, offset=0):
        return pa.array(values + offset, mask=values < 0).cast(pa.string())

    def name(salt):
        mixed = numbers["person"] * 2654435761 + salt
        return text(*(pa.array(SYLLABLES).take(mixed // 80**n % 80) for n in range(1, 3 + salt % 2)))

    count, first, last = len(numbers["person"]), name(0), name(977)
    seconds = chance.integers(1_600_000_000, 1_700_000_000, count)
    return pa.table(
        {
            "id": np.arange(start, start + count),
            "email": text(first, ".", last, digits(numbers["email"]), "@Example.com"),
            "phone": digits(numbers["phone"], 2_010_000_001),
            "loyalty_id": text("L", digits(numbers["loyalty"], 10_000_000)),
            "first_name": first,
            "last_name": last,
            "updated_at": pa.array(seconds * 1_000_000, pa.timestamp("us", "UTC")),
        }
    )


def convert_to_delta(spark, folder: Path) -> None:
    for source in SOURCES:
        spark.sql(f"CONVERT TO DELTA parquet.`{folder / source}` NO STATISTICS")
    set_change_feed(spark, folder, True)


def set_change_feed(spark, folder: Path, enabled: bool) -> None:
    for source in SOURCES:
        properties = f"delta.enableChangeDataFeed = {enabled}, delta.enableDeletionVectors = true"
        spark.sql(f"ALTER TABLE delta.`{folder / source}` SET TBLPROPERTIES ({properties})")


def append(spark, folder: Path, one_in: int, round_number: int) -> None:
    """Gives one row in `one_in` of one source a twin, which is much quicker than `change`."""
    table = f"delta.`{folder / SOURCES[0]}`"
    spark.sql(f"""
        INSERT INTO {table}
        SELECT abs(xxhash64(id, {round_number})), email, phone, loyalty_id, first_name, last_name, now()
        FROM {table} WHERE pmod(xxhash64(id, {round_number}), {one_in}) = 0
    """)


def change(spark, folder: Path, one_in: int, round_number: int) -> None:
    """Changes one row in `one_in`: of those, half are inserts, 40% edits and 10% deletes."""
    for source in SOURCES:
        table = f"delta.`{folder / source}`"
        spark.sql(f"""
            MERGE INTO {table} t USING (
              SELECT *, pmod(xxhash64(id, 'kind'), 10) AS kind FROM {table}
              WHERE pmod(xxhash64(id, {round_number}), {one_in}) = 0) s
            ON t.id = s.id AND s.kind >= 5
            WHEN MATCHED AND s.kind = 9 THEN DELETE
            WHEN MATCHED AND s.kind >= 7 THEN UPDATE SET first_name = 'Changed', updated_at = now()
            WHEN MATCHED THEN UPDATE SET email = concat('moved', t.id, '@{source}.org'), updated_at = now()
            WHEN NOT MATCHED THEN INSERT (id, email, phone, first_name, last_name, updated_at)
              VALUES (abs(xxhash64(s.id, {round_number}, 'new')), s.email, s.phone, s.first_name, s.last_name, now())
        """)


def config(folder: Path) -> dict:
    identifiers = {"EMAIL": "email", "PHONE": "phone", "LOYALTY": "loyalty_id"}
    attributes = {
        "email_raw": "email",
        "phone_raw": "phone",
        "first_name": "first_name",
        "last_name": "last_name",
    }
    return {
        "rules": [
            {"rule_id": column, "identifier_type": kind, "settings": {"canonicalize": "LOWERCASE"}}
            for kind, column in identifiers.items()
        ],
        "sources": [
            {
                "table_id": source,
                "path": str(folder / source),
                "entity_key_expr": "id",
                "watermark_column": "updated_at",
                "trust_rank": rank,
                "identifiers": [{"type": kind, "expr": column} for kind, column in identifiers.items()],
                "attributes": dict(attributes),
            }
            for rank, source in enumerate(SOURCES, 1)
        ],
    }
