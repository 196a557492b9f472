"""The core's kinds of work in Polars, Arrow compute and DuckDB, in CPU time on one thread, Arrow in and out.

python benchmarks/core_library.py
"""

import os
import time

os.environ["POLARS_MAX_THREADS"] = "1"

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

TAG = r"\+[^@]*@"
DATABASE = duckdb.connect(config={"threads": 1})


def records(count: int) -> pa.Table:
    chance = np.random.default_rng(0)
    person = chance.integers(count // 3 + 1, size=count)
    return pa.table(
        {
            "key": [f"crm:{n}" for n in chance.permutation(count)],
            "cluster": person,
            "email": [f" Ann.Lee{p}{'+shop' * (p % 9 == 0)}@Example.org" for p in person.tolist()],
            "phone": [f"(415) 555-{p % 10_000:04}" for p in person.tolist()],
            "time": chance.permutation(count),
        }
    )


def polars_clean(rows):
    email = pl.col("email").str.strip_chars().str.to_lowercase().str.replace(TAG, "@")
    return pl.from_arrow(rows).select(email, pl.col("phone").str.replace_all(r"[^0-9]+", "")).to_arrow()


def arrow_clean(rows):
    email = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(rows["email"])), TAG, "@")
    return pa.table({"email": email, "phone": pc.replace_substring_regex(rows["phone"], r"[^0-9]+", "")})


def duckdb_clean(rows):
    return DATABASE.sql(
        f"SELECT regexp_replace(lower(trim(email)), '{TAG}', '@') email, "
        "regexp_replace(phone, '[^0-9]+', '', 'g') phone FROM rows"
    ).to_arrow_table()


def polars_resolve(rows):
    frame = pl.from_arrow(rows)
    golden = frame.group_by("cluster").agg(
        pl.col("key").min().alias("first"), pl.col("email").get(pl.col("time").arg_max()).alias("golden")
    )
    return frame.join(golden, "cluster").select("key", "first", "golden").to_arrow()


def arrow_resolve(rows):
    groups = rows.sort_by("time").group_by("cluster", use_threads=False)
    golden = groups.aggregate([("key", "min"), ("email", "last")])
    joined = rows.join(golden, "cluster", use_threads=False)
    return joined.select(["key", "key_min", "email_last"]).rename_columns(["key", "first", "golden"])


def duckdb_resolve(rows):
    return DATABASE.sql(
        "SELECT key, first, golden FROM rows JOIN (SELECT cluster, min(key) AS first, "
        "arg_max(email, time) AS golden FROM rows GROUP BY 1) USING (cluster)"
    ).to_arrow_table()


def main() -> None:
    pa.set_cpu_count(1)
    print(f"{'':22}{'Polars, ms':>12}{'Arrow':>8}{'DuckDB':>8}")
    for count in (10, 10_000, 1_000_000):
        rows = records(count)
        for work in ("clean", "resolve"):
            seconds, results = [], []
            for library in ("polars", "arrow", "duckdb"):
                tries = []
                for _ in range(3 if count > 10_000 else 20):
                    start = time.process_time()
                    result = globals()[f"{library}_{work}"](rows)
                    tries.append(time.process_time() - start)
                seconds.append(min(tries))
                results.append(pl.from_arrow(result).sort(result.column_names))
            assert results[0].equals(results[1]) and results[0].equals(results[2])
            ratios = "".join(f"{other / seconds[0]:7.1f}x" for other in seconds[1:])
            print(f"{work:8}{count:>9,} rows{seconds[0] * 1000:12.2f}{ratios}")


if __name__ == "__main__":
    main()
