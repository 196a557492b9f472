"""Reads the bundle as the Databricks CLI does: includes, then a target's overrides, then variables."""

import re
from functools import cache, reduce
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[2]
REFERENCE = re.compile(r"\$\{([\w.]+)\}")


@cache
def _read(name: str) -> dict[str, Any]:
    return yaml.safe_load((ROOT / name).read_text())


def load_bundle(target: str = "prod", swap: dict[str, str] | None = None, **variables: str) -> dict[str, Any]:
    """`swap` replaces included files, as a user does who chooses classic compute or a table trigger."""
    root = _read("databricks.yml")
    bundle = reduce(_merged, (_read((swap or {}).get(name, name)) for name in root["include"]), root)
    overrides = dict(bundle["targets"][target])
    defaults = {name: v.get("default", "looked-up") for name, v in bundle["variables"].items()}
    given = overrides.pop("variables", {}) | variables
    assert given.keys() <= defaults.keys()
    values = {f"var.{name}": value for name, value in (defaults | given).items()} | {
        "bundle.name": root["bundle"]["name"],
        "bundle.target": target,
        "workspace.file_path": str(ROOT),
        "workspace.current_user.userName": "deployer@example.com",
    }
    return _expanded(
        _merged({name: part for name, part in bundle.items() if name != "targets"}, overrides), values
    )


def _merged(base: Any, override: Any, name: str = "") -> Any:
    if isinstance(base, dict):
        return base | {k: _merged(base[k], v, k) if k in base else v for k, v in override.items()}
    if name == "tasks":
        by_key = ({task["task_key"]: task for task in tasks} for tasks in (base, override))
        return list(_merged(*by_key).values())
    return base + override if isinstance(base, list) else override


def _expanded(node: Any, values: dict[str, Any]) -> Any:
    if isinstance(node, dict):
        return {name: _expanded(value, values) for name, value in node.items()}
    if isinstance(node, list):
        return [_expanded(value, values) for value in node]
    if not isinstance(node, str):
        return node
    if whole := REFERENCE.fullmatch(node):
        return _expanded(values[whole[1]], values)
    return REFERENCE.sub(lambda found: str(_expanded(values[found[1]], values)), node)


def task_arguments(job: dict[str, Any], job_run_id: int = 41, **given: str) -> list[str]:
    """What Databricks hands the job's one task: every job parameter, over the task's own."""
    (task,) = job["tasks"]
    declared = {parameter["name"]: parameter["default"] for parameter in job.get("parameters", [])}
    assert given.keys() <= declared.keys()
    named = task["python_wheel_task"]["named_parameters"] | declared | given
    return [f"--{name}={value.replace('{{job.run_id}}', str(job_run_id))}" for name, value in named.items()]
