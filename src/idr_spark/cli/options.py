"""The options that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number above 0")
    return int(text)


def add_accept_changes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--accept-changes", action="store_true", help="publish even if the circuit breaker trips"
    )


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="report the changes and publish nothing")
    parser.add_argument("--max-iters", type=positive, metavar="N", help="the bound of label_propagation")
    parser.add_argument("--run-id", metavar="ID")
    add_accept_changes(parser)
