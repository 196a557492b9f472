"""Street addresses. `address` takes folded text, and the others what it gives."""

import polars as pl

from idr_spark.values.series import blank_to_null
from idr_spark.values.text import with_words_replaced, words

STREET_WORDS = {
    **{"street": "st", "road": "rd", "avenue": "ave", "av": "ave", "avenida": "ave", "drive": "dr"},
    **{"lane": "ln", "boulevard": "blvd", "bd": "blvd", "court": "ct", "place": "pl", "square": "sq"},
    **{"crescent": "cres", "terrace": "ter", "highway": "hwy", "parkway": "pkwy", "circle": "cir"},
    **{"apartment": "apt", "suite": "ste", "north": "n", "south": "s", "east": "e", "west": "w"},
    **{"calle": "c", "улица": "ул"},
}


def address(texts: pl.Series) -> pl.Series:
    return with_words_replaced(words(texts.str.replace_all(r"strasse(?-u:\b)", "str")), STREET_WORDS)


def house_numbers(addresses: pl.Series) -> pl.Series:
    return blank_to_null(addresses.str.replace_all(r"[^0-9]+", " ").str.strip_chars(" "))


def street_words(addresses: pl.Series) -> pl.Series:
    return blank_to_null(addresses.str.replace_all(r" ?[0-9][0-9 ]*", " ").str.strip_chars(" "))
