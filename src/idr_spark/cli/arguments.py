"""The command line's grammar. It imports nothing heavy, so `--help` answers at once."""

from argparse import ArgumentParser
from importlib import metadata
from typing import Any

from idr_spark.cli import platform_commands
from idr_spark.cli.options import add_accept_changes, add_run_options, positive


def parser() -> ArgumentParser:
    root = ArgumentParser(prog="idr", description="Customer identity resolution on Spark and Delta Lake.")
    root.add_argument("--version", action="version", version=metadata.version("idr_spark"))
    subparsers = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, workspace: str = "idr") -> ArgumentParser:
        sub = subparsers.add_parser(name, help=summary, description=summary)
        where = sub.add_argument_group("where")
        where.add_argument("--workspace", default=workspace, metavar="NAME", help="default: %(default)s")
        where.add_argument("--catalog", help="default: the session's current catalog")
        where.add_argument(
            "--warehouse", default="idr_warehouse", metavar="DIR", help="on a laptop; default: %(default)s"
        )
        return sub

    command("demo", "make sample data, run FULL, change the data, run INCR", workspace="demo")
    for add in (_setting_up, _running, _looking, _operating, platform_commands.add_arguments):
        add(command)
    platform_commands.add_job_status_arguments(subparsers.choices["status"])
    return root


def _setting_up(command: Any) -> None:
    init = command("init", "profile files or tables and write a configuration")
    init.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, a folder or a table name")
    init.add_argument("-o", "--output", default="idr.yml", help="default: %(default)s")
    init.add_argument(
        "--ignore", action="append", default=[], metavar="COLUMN", help="keep a column out entirely"
    )
    init.add_argument("--force", action="store_true", help="overwrite the output file")

    apply = command("apply", "validate a configuration, then store it")
    apply.add_argument("config", help="a YAML file, or a folder of the predecessor's CSV files")
    apply.add_argument("--replace", action="store_true", help="also drop rows that apply did not write")

    validate = command("validate", "list every fault of a configuration")
    validate.add_argument("config", nargs="?", help="default: the stored configuration")

    settings = command("settings", "show or save settings")
    settings.add_argument("section", choices=["graph", "modeling"])
    settings.add_argument("--save", metavar="JSON", help="settings to save; null unsets one")

    override = command("override", "force two records together or apart, from the next run on")
    override.add_argument("type", choices=["must_link", "never_link"])
    override.add_argument("left", metavar="KEY")
    override.add_argument("right", metavar="OTHER_KEY")
    override.add_argument("--reason")


def _running(command: Any) -> None:
    model = command("model", "train and freeze a model version").add_mutually_exclusive_group()
    model.add_argument("-c", "--config", help="apply this configuration first")
    model.add_argument("--list", action="store_true", help="list the versions instead")
    model.add_argument("--use", type=positive, metavar="VERSION", help="go back to a version instead")

    run = command("run", "resolve identities and publish them")
    run.add_argument("-c", "--config", help="apply this configuration first; a dry run only previews it")
    run.add_argument(
        "--run-mode", type=str.upper, choices=["FULL", "INCR"], default="INCR", help="default: %(default)s"
    )
    add_run_options(run)


def _looking(command: Any) -> None:
    command("status", "show the workspace's state and latest runs").add_argument(
        "--json", action="store_true"
    )

    sql = command("sql", "run SQL; the workspace's outputs need no schema name")
    sql.add_argument("query")
    sql.add_argument(
        "-o", "--output", metavar="FILE", help="write every row to a .csv, .parquet or .json file"
    )

    explain = command(
        "explain", "who a key, identifier value or stable ID is; or why two keys are linked or not"
    )
    explain.add_argument("key", metavar="KEY_OR_ID")
    explain.add_argument("other", nargs="?", metavar="OTHER_KEY")

    evaluate = command("evaluate", "score the clusters against known answers")
    evaluate.add_argument(
        "--truth", required=True, metavar="COLUMN", help="the source column that names the true entity"
    )


def _add_person(parser: ArgumentParser) -> None:
    parser.add_argument("--key", action="append", default=[], help="an entity key; may be repeated")
    parser.add_argument("--value", action="append", default=[], help="an identifier value; may be repeated")
    parser.add_argument("--type", help="the identifier type of the values")


def _operating(command: Any) -> None:
    rollback = command("rollback", "restore the outputs of the previous or a named run")
    rollback.add_argument("run_id", nargs="?", metavar="RUN_ID")

    erase = command("erase", "erase people for good; without --yes, only a preview")
    _add_person(erase)
    erase.add_argument("--yes", action="store_true", help="really erase; this cannot be undone")
    add_accept_changes(erase)

    access = command("access", "write all that is stored about one person to a JSON file")
    _add_person(access)
    access.add_argument("-o", "--output", required=True, metavar="FILE")

    command("maintain", "expire old logs, then compact, cluster and vacuum the tables")
