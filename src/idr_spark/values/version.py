"""What the canonical forms depend on. When any of it changes, stored forms are not mixed with new ones."""

import unicodedata
from functools import cache
from importlib import metadata

# Raise this with any change in this package that gives some input another result.
FORMS_VERSION = 2
LIBRARIES = ("idna", "phonenumberslite", "polars")


@cache
def forms_version() -> str:
    libraries = (f"{name} {metadata.version(name)}" for name in LIBRARIES)
    return ", ".join([str(FORMS_VERSION), f"Unicode {unicodedata.unidata_version}", *libraries])
