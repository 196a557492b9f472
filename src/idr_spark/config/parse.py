"""Turns a plain document into a Config, gathering every fault on the way."""

import copy
import difflib
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from idr_spark.config.schema import Config

Path = Sequence[str | int]


def parse(document: Any) -> tuple[Config, list[str]]:
    """The sound part of the document and the faults of the rest, so that later checks still run."""
    if not isinstance(document, dict):
        return Config(), ["the configuration must be a mapping with keys such as `rules` and `sources`"]
    remaining = copy.deepcopy(document)
    if "modeling" in remaining and remaining["modeling"] is None:
        remaining["modeling"] = {}  # a bare `modeling:` asks for a model with default settings
    _drop_nulls(remaining)
    faults: list[str] = []
    while True:
        try:
            return Config.model_validate(remaining), faults
        except ValidationError as invalid:
            errors = invalid.errors()
            faults = faults or list(dict.fromkeys(_describe(error, remaining) for error in errors))
            _remove(remaining, _existing(remaining, errors[0]["loc"]))


def nearest(name: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing when no choice is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean `{by_folded[close[0]]}`?" if close else ""


def _drop_nulls(node: Any) -> None:
    if isinstance(node, dict):
        for key in [key for key, value in node.items() if value is None]:
            del node[key]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _drop_nulls(child)


def _existing(node: Any, path: Path) -> Path:
    """As much of the path as the document has: for a missing key, the item that lacks it."""
    for depth, step in enumerate(path):
        if not (isinstance(node, list) and isinstance(step, int)) and not (
            isinstance(node, dict) and step in node
        ):
            return path[:depth]
        node = node[step]  # type: ignore[index]
    return path


def _remove(node: Any, path: Path) -> None:
    if not path:
        node.clear()
        return
    for step in path[:-1]:
        node = node[step]
    del node[path[-1]]


def _describe(error: ErrorDetails, document: Any) -> str:
    path = error["loc"]
    place = _place(document, _existing(document, path))
    if error["type"] == "extra_forbidden":
        keys = _keys_at(path[:-1])
        return f"{place}: unknown key" + (nearest(str(path[-1]), keys) or f"; valid keys: {', '.join(keys)}")
    if error["type"] == "missing":
        return f"{place}: `{path[-1]}` is required"
    if error["type"] == "model_type":
        return f"{place}: must be a mapping of keys to values"
    return f"{place}: {error['msg'][0].lower()}{error['msg'][1:]}"


def _place(node: Any, path: Path) -> str:
    place = ""
    for step in path:
        in_list, node = isinstance(node, list), node[step]
        name = (node.get("rule_id") or node.get("table_id")) if isinstance(node, dict) else None
        place += f"[{name or step}]" if in_list else f".{step}"
    return place.lstrip(".")


def _keys_at(path: Path) -> list[str]:
    section: type[BaseModel] = Config
    for step in path:
        if step in section.model_fields:
            annotation = section.model_fields[str(step)].annotation
            kinds = (annotation, *get_args(annotation))
            section = next(kind for kind in kinds if hasattr(kind, "model_fields"))  # type: ignore[assignment]
    return list(section.model_fields)
