"""How alike two different values are, as one of a few levels."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, JaroWinkler, Prefix
from rapidfuzz.process import cpdist

from idr_spark.modeling.features import Kind


class Level(IntEnum):
    MISSING = 0
    DIFFERENT = 1
    FAINT = 2
    LOOSE = 3
    PARTIAL = 4
    CLOSE = 5
    TYPO = 6
    EXACT = 7


Grades = dict[Level, np.ndarray]  # the first condition that holds decides


def grade(kind: Kind, left: np.ndarray, right: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Levels for object arrays of unequal strings; `lengths` holds the two sides' lengths as two rows."""
    grader = _GRADERS.get(kind)
    if grader is None or not len(left):
        return np.full(len(left), Level.DIFFERENT, np.int8)
    grades = grader(left, right, lengths.min(axis=0), lengths.max(axis=0))
    return np.select(list(grades.values()), list(grades), Level.DIFFERENT).astype(np.int8)


def _measure(scorer: Any, left: np.ndarray, right: np.ndarray, **options: Any) -> np.ndarray:
    return cpdist(left.tolist(), right.tolist(), scorer=scorer, workers=1, **options)


def _names(left: np.ndarray, right: np.ndarray, shorter: np.ndarray, longer: np.ndarray) -> Grades:
    edits = _measure(OSA.distance, left, right)
    likeness = _measure(JaroWinkler.similarity, left, right)
    prefix = _measure(Prefix.similarity, left, right)
    return {
        Level.TYPO: (edits == 1) & (longer > 2),
        Level.CLOSE: (likeness >= 0.88) | (edits * 3 <= longer),
        Level.PARTIAL: (prefix == shorter) | ((edits == longer - shorter) & (shorter > 3)),
        Level.LOOSE: (likeness >= 0.76) | (edits * 2 <= longer),
        Level.FAINT: (likeness >= 0.65) | (prefix > 0),
    }


def _phrases(left: np.ndarray, right: np.ndarray, shorter: np.ndarray, longer: np.ndarray) -> Grades:
    edits = _measure(OSA.distance, left, right)
    # Comparing sets of words is slow, so only pairs with some letters in place get that far.
    hopeful = np.flatnonzero(longer - edits >= shorter * 0.25)
    shared_words = np.zeros(len(left))
    shared_words[hopeful] = _measure(fuzz.token_set_ratio, left[hopeful], right[hopeful], score_cutoff=80)
    return {
        Level.TYPO: (edits == 1) & (longer > 2),
        Level.CLOSE: (edits * 6 <= longer) | ((edits == 2) & (longer > 6)),
        Level.PARTIAL: shared_words == 100,
        Level.LOOSE: (edits * 3 <= longer) | (shared_words > 0),
        Level.FAINT: edits * 2 <= longer,
    }


def _codes(left: np.ndarray, right: np.ndarray, shorter: np.ndarray, longer: np.ndarray) -> Grades:
    edits = _measure(OSA.distance, left, right)
    prefix = _measure(Prefix.similarity, left, right)
    return {
        Level.TYPO: (edits == 1) & (longer > 2),
        Level.CLOSE: (edits == 2) & (longer > 5),
        Level.PARTIAL: (edits == longer - shorter) & (shorter > 3),
        Level.LOOSE: prefix * 2 >= longer,
        Level.FAINT: prefix >= 2,
    }


def _house_numbers(left: np.ndarray, right: np.ndarray, shorter: np.ndarray, longer: np.ndarray) -> Grades:
    edits = _measure(OSA.distance, left, right)
    return {Level.PARTIAL: edits == longer - shorter, Level.LOOSE: (edits == 1) & (longer > 1)}


def _emails(left: np.ndarray, right: np.ndarray, shorter: np.ndarray, longer: np.ndarray) -> Grades:
    edits = _measure(OSA.distance, left, right)
    prefix = _measure(Prefix.similarity, left, right)
    hopeful = np.flatnonzero(prefix > 2)
    mailbox_length = np.full(len(left), -1)
    mailbox_length[hopeful] = np.char.find(left[hopeful].astype(str), "@")
    return {
        Level.TYPO: edits == 1,
        Level.PARTIAL: (mailbox_length > 0) & (prefix > mailbox_length),
        Level.CLOSE: edits == 2,
        Level.LOOSE: edits * 5 <= longer,
        Level.FAINT: (prefix >= 5) | (edits * 3 <= longer),
    }


def _dates(left: np.ndarray, right: np.ndarray, shorter: np.ndarray, longer: np.ndarray) -> Grades:
    edits = _measure(OSA.distance, left, right)
    (year, month, day), (other_year, other_month, other_day) = _date_parts(left), _date_parts(right)
    days_apart = np.abs((year - other_year) * 365 + (month - other_month) * 30.4 + day - other_day)
    transposed = (year == other_year) & (month == other_day) & (day == other_month)
    whole = shorter == 8
    return {
        Level.TYPO: whole & ((edits == 1) | transposed),
        Level.CLOSE: whole & (days_apart <= 45),
        Level.PARTIAL: np.where(whole, edits == 2, year == other_year),
        Level.LOOSE: days_apart <= 2 * 365,
        Level.FAINT: days_apart <= 12 * 365,
    }


def _date_parts(dates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    number = dates.astype(np.int64)
    number = np.where(number < 10_000, number * 10_000, number)
    return number // 10_000, number // 100 % 100, number % 100


_GRADERS: dict[Kind, Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], Grades]] = {
    "first_name": _names,
    "last_name": _names,
    "middle_name": _names,
    "company": _phrases,
    "address": _phrases,
    "place": _phrases,
    "text": _phrases,
    "house_number": _house_numbers,
    "postcode": _codes,
    "phone": _codes,
    "id": _codes,
    "email": _emails,
    "date": _dates,
}
