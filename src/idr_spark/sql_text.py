"""The one place where names and text are quoted for SQL."""

import re
from collections.abc import Mapping

from idr_spark.errors import IdrError, WorkspaceError

NAME_PART = re.compile(r"`((?:[^`]|``)*)`|([^.]+)")


def quoted(*parts: str) -> str:
    if any("${" in part for part in parts):
        raise IdrError("A name or path cannot hold `${`, which Spark would take for a variable.")
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def workspace_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_]+", name):
        raise WorkspaceError("A workspace's name may hold only letters, digits and underscores.")
    return name.lower()


def name_parts(name: str) -> list[str]:
    """The parts of a dotted table name, each bare or in backticks."""
    return [ticked.replace("``", "`") or bare.strip() for ticked, bare in NAME_PART.findall(name.strip())]


def literal(value: str | int) -> str:
    """Not a bound parameter: DDL takes none, and from Spark 4.1 nor does any statement beside Delta's parser."""
    if isinstance(value, int):
        return str(value)
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def properties_clause(properties: Mapping[str, str]) -> str:
    return f"TBLPROPERTIES ({', '.join(f'{literal(k)} = {literal(v)}' for k, v in properties.items())})"
