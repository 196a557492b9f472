"""Runs independent Spark actions side by side: a small one is mostly waiting."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

THREADS = 4


def in_parallel[Item, Result](action: Callable[[Item], Result], items: Iterable[Item]) -> dict[Item, Result]:
    keys = list(items)
    pool = ThreadPoolExecutor(THREADS)
    try:
        return dict(zip(keys, pool.map(action, keys), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def together(*actions: Callable[[], object]) -> None:
    in_parallel(lambda action: action(), actions)
