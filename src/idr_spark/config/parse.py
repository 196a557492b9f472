"""Turns a plain document into a Config, gathering every fault on the way."""

import copy
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from idr_spark.config.schema import Config

Path = Sequence[str | int]

# YAML ends a bare value at a comma there, and takes the rest for a key without a value.
COMMA_HINT = "inside { }, quote a value that holds a comma"


def parse(document: Any) -> tuple[Config, list[str]]:
    """The sound part of the document and the faults of the rest, so that later checks still run."""
    if not isinstance(document, dict):
        return Config(), ["the configuration must be a mapping with keys such as `rules` and `sources`"]
    remaining = copy.deepcopy(document)
    if "modeling" in remaining and remaining["modeling"] is None:
        remaining["modeling"] = {}  # a bare `modeling:` asks for a model with default settings
    ambiguous = []
    for path, node, section in _sections(remaining, Config):
        for key, field in section.model_fields.items():
            if node.get(key) is None:
                node.pop(key, None)
            elif int in _kinds(field.annotation) and re.fullmatch(r"[1-9]\d{0,2}\.000", str(node[key])):
                place = _place(remaining, (*path, key))
                ambiguous.append(f"{place}: `{node[key]}` is ambiguous; write it without the point")
    faults: list[str] = []
    while True:
        try:
            return Config.model_validate(remaining), ambiguous + faults
        except ValidationError as invalid:
            errors = invalid.errors()
            faults = faults or list(dict.fromkeys(_describe(error, remaining) for error in errors))
            _remove(remaining, _existing(remaining, errors[0]["loc"]))


def nearest(name: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing when no choice is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean `{by_folded[close[0]]}`?" if close else ""


def _kinds(annotation: Any) -> tuple[Any, ...]:
    return (annotation, *get_args(annotation))


def _sections(node: Any, section: Any, path: Path = ()) -> Iterator[tuple[Path, dict, type[BaseModel]]]:
    """Each mapping of the document that has fixed keys, with the class that describes it."""
    if not isinstance(node, dict):
        return
    yield path, node, section
    for key, field in section.model_fields.items():
        inner = next((kind for kind in _kinds(field.annotation) if hasattr(kind, "model_fields")), None)
        value, container = node.get(key), get_origin(field.annotation)
        if inner and container not in (list, dict):
            yield from _sections(value, inner, (*path, key))
        elif inner and isinstance(value, container):
            for step, item in enumerate(value) if container is list else value.items():
                yield from _sections(item, inner, (*path, key, step))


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
        keys = {at: kind.model_fields for at, _, kind in _sections(document, Config)}.get(path[:-1], {})
        advice = f"; valid keys: {', '.join(keys)}" + (f"; {COMMA_HINT}" if error["input"] is None else "")
        return f"{place}: unknown key{nearest(str(path[-1]), keys) or advice}"
    if path[-1] == "[key]":
        return f"{place}: a name is missing, or is not text"
    if error["input"] is None:
        return f"{place}: has no value; give one or remove it; {COMMA_HINT}"
    if error["type"] == "int_parsing":
        return f"{place}: must be a whole number in plain digits, not `{error['input']}`"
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
