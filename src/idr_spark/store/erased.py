"""The table of erased hashes. A request stays there as `asked` until a run has found all that it covers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from idr_spark.result import now
from idr_spark.store.store import Store, source_column, target_column
from idr_spark.store.tables import ERASED

# A hash with neither mark was stored by release 0.1.0.
ASKED, SETTLED = "asked:", "2:"


@dataclass(frozen=True)
class Erasures:
    store: Store
    count: int  # of all rows; a publish records it, so a higher one means that an erasure is waiting
    asked: list[str]
    has_former: bool  # whether release 0.1.0 stored any
    previewed: Sequence[str] = ()  # what a dry run would have stored

    @property
    def hashes(self) -> DataFrame:
        """All that keep records out."""
        stored = self.store.read(ERASED).where(~F.col("erased_hash").startswith(ASKED))
        bare = stored.select(F.substring_index("erased_hash", ":", -1).alias("erased_hash"))
        return bare.union(self.as_frame(self.previewed))

    @property
    def former_hashes(self) -> DataFrame:
        return self.store.read(ERASED).where(~F.col("erased_hash").contains(":")).select("erased_hash")

    def as_frame(self, hashes: Sequence[str]) -> DataFrame:
        return self.store.frame(ERASED, ({"erased_hash": digest} for digest in hashes)).select("erased_hash")

    def settled(self, found: Sequence[str], is_preview: bool) -> "Erasures":
        """With the requests turned into hashes that keep people out, and with those `found` for them."""
        if is_preview:
            return replace(self, count=self.count + len(found), asked=[], previewed=[*self.asked, *found])
        marked = [*(ASKED + digest for digest in self.asked), *(SETTLED + digest for digest in found)]
        stored, given = target_column(ERASED, "erased_hash"), source_column("erased_hash")
        is_request = given.startswith(ASKED)
        self.store.merge(
            ERASED,
            self.store.frame(ERASED, ({"erased_hash": text, "erased_at": now()} for text in set(marked))),
            is_request & (stored == given),
            lambda merge: (
                merge.whenMatched()
                .update({"erased_hash": F.replace(given, F.lit(ASKED), F.lit(SETTLED))})
                .whenNotMatched(~is_request)
                .insertAll()
            ),
        )
        return read_erasures(self.store)


def read_erasures(store: Store) -> Erasures:
    text = F.col("erased_hash")
    asked = F.collect_set(F.when(text.startswith(ASKED), F.substring(text, len(ASKED) + 1, 64)))
    count, requests, former = (
        store.read(ERASED).select(F.count("*"), asked, F.count_if(~text.contains(":"))).collect()[0]
    )
    return Erasures(store, count, sorted(requests), bool(former))


def ask(store: Store, hashes: Sequence[str]) -> None:
    rows = ({"erased_hash": ASKED + digest, "erased_at": now()} for digest in hashes)
    store.append(ERASED, store.frame(ERASED, rows).coalesce(1))


def is_unfinished(store: Store) -> bool:
    return store.read(ERASED).count() != store.state().published.erasures
