"""The `idr` command. Progress goes to stderr, results to stdout, and a mistake is one message."""

import logging
import os
import sys
import warnings
from collections.abc import Sequence

from idr_spark.cli.arguments import parser
from idr_spark.errors import IdrError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    from idr_spark.cli import commands

    if not os.environ.get("IDR_DEBUG"):
        logging.getLogger().addHandler(logging.NullHandler())  # py4j would log a stack on Ctrl-C
        warnings.simplefilter("ignore")  # a library's warning is for us to act on, not for the user
    try:
        (getattr(arguments, "handler", None) or getattr(commands, arguments.command))(arguments)
    except KeyboardInterrupt:
        print("Interrupted. Nothing is lost: the next run picks up from here.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if os.environ.get("IDR_DEBUG"):
            raise
        print(f"error: {error if isinstance(error, IdrError) else _described(error)}", file=sys.stderr)
        return 1
    return 0


def _described(error: Exception) -> str:
    from idr_spark.spark_errors import describe

    return f"{describe(error)} (IDR_DEBUG=1 shows the details)"
