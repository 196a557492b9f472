"""One function for each subcommand. Whatever can be checked without Spark is checked before it starts."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import idr_spark
from idr_spark.cli import output
from idr_spark.config.files import load_config, read_config
from idr_spark.config.parse import parse
from idr_spark.errors import ConfigError, IdrError
from idr_spark.sql_text import workspace_name

if TYPE_CHECKING:
    from idr_spark.workspace import Workspace


def open_workspace(arguments: Namespace, may_create: bool = False) -> "Workspace":
    from idr_spark.cli.session import session_for

    name = workspace_name(arguments.workspace)
    spark = session_for(arguments, may_create)
    return idr_spark.Workspace(spark, name, arguments.catalog)


def _configured(arguments: Namespace) -> "Workspace":
    if arguments.config is not None:
        load_config(arguments.config)
    return open_workspace(arguments, may_create=bool(arguments.config))


def demo(arguments: Namespace) -> None:
    workspace = open_workspace(arguments, may_create=True)
    from idr_spark.demo.story import tell

    tell(workspace)


def init(arguments: Namespace) -> None:
    path = output.writable(arguments.output)
    if path.exists() and not arguments.force:
        raise IdrError(f"{path} exists; choose another --output, or overwrite it with --force.")
    workspace = open_workspace(arguments, may_create=True)
    path.write_text(workspace.draft_config(arguments.sources, arguments.ignore), encoding="utf-8")
    print(f"Wrote {path}. Look it over, then: idr run -c {path}")


def apply(arguments: Namespace) -> None:
    print(_configured(arguments).apply(arguments.config, arguments.replace))


def validate(arguments: Namespace) -> None:
    try:
        if arguments.config is not None:
            load_config(arguments.config)
    except ConfigError as error:
        if not read_config(arguments.config)[0].active_sources:
            raise
        print(f"{error}\nChecking the sources as well ...", file=sys.stderr, flush=True)
    for warning in open_workspace(arguments, may_create=bool(arguments.config)).validate(arguments.config):
        print(f"warning: {warning}")
    print("The configuration is valid.")


def _settings_to_save(section: str, text: str) -> dict[str, Any]:
    try:
        save = json.loads(text)
    except ValueError:
        save = None
    if not isinstance(save, dict):
        raise IdrError("--save takes a JSON object, such as '{\"stable_id_enabled\": true}'.")
    if faults := parse({section: save})[1]:
        raise ConfigError(faults)
    return save


def settings(arguments: Namespace) -> None:
    save = None if arguments.save is None else _settings_to_save(arguments.section, arguments.save)
    output.print_json(
        open_workspace(arguments, may_create=save is not None).settings(arguments.section, save)
    )


def override(arguments: Namespace) -> None:
    load_config({"overrides": [{key: getattr(arguments, key) for key in ("type", "left", "right")}]})
    open_workspace(arguments).override(arguments.type, arguments.left, arguments.right, arguments.reason)
    print("Saved. The next run applies it.")


def model(arguments: Namespace) -> None:
    workspace = _configured(arguments)
    if arguments.use:
        workspace.use_model(arguments.use)
    if arguments.list or arguments.use:
        output.print_table(
            {
                "version": v.version,
                "in_use": v.active,
                "trained_at": v.trained_at,
                "records": v.model.records,
                "fields": ", ".join(v.model.fields),
            }
            for v in workspace.models()
        )
    else:
        print("  Training ...", file=sys.stderr, flush=True)
        print(workspace.train(arguments.config))


def run(arguments: Namespace) -> None:
    options = {
        name: getattr(arguments, name)
        for name in ("dry_run", "config", "run_id", "max_iters", "accept_changes")
    }
    print(_configured(arguments).run(arguments.run_mode, **options))


def status(arguments: Namespace) -> None:
    (output.print_json if arguments.json else output.print_status)(open_workspace(arguments).status())


def sql(arguments: Namespace) -> None:
    write = output.writer_for(arguments.output)
    workspace = open_workspace(arguments, may_create=True)
    from idr_spark.cli.query import result_of

    write(result_of(workspace, arguments.query))


def explain(arguments: Namespace) -> None:
    print(output.printable(str(open_workspace(arguments).explain(arguments.key, arguments.other))))


def evaluate(arguments: Namespace) -> None:
    print(open_workspace(arguments).evaluate(arguments.truth))


def rollback(arguments: Namespace) -> None:
    print(open_workspace(arguments).rollback(arguments.run_id))


def erase(arguments: Namespace) -> None:
    workspace = open_workspace(arguments)
    print(
        workspace.erase(
            arguments.key, arguments.value, arguments.type, not arguments.yes, arguments.accept_changes
        )
    )
    if not arguments.yes:
        print("This was a preview. Add --yes to erase them; that cannot be undone.")


def access(arguments: Namespace) -> None:
    path = output.writable(arguments.output)
    found = open_workspace(arguments).access(arguments.key, arguments.value, arguments.type)
    path.touch(0o600)
    path.write_text(json.dumps(found, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    print(f"Wrote {path}: {len(found['records']):,} record(s).")


def maintain(arguments: Namespace) -> None:
    output.print_table(map(asdict, open_workspace(arguments).maintain()))
