"""References to secrets in a source's options. Only the reference is ever stored or printed."""

import os
import re
from collections.abc import Iterator

from idr_spark.config.schema import Source
from idr_spark.errors import ConfigError

REFERENCE = re.compile(r"\{\{\s*(?:env/(?P<variable>\w+)|secrets/(?P<scope>[^/}]+)/(?P<key>[^/}\s]+))\s*\}\}")
SECRET_OPTION = re.compile(r"password|pwd|secret|token|private_?key$|credentials$|(api|account)_?key", re.I)
SECRET_IN_URL = re.compile(r"(password|pwd|secret|token|\bsig)=[^&;]|://[^/@:]+:[^/@]+@", re.I)


def plain_secret_faults(source: Source) -> Iterator[str]:
    texts = {f"options.{name}": str(value) for name, value in source.options.items()} | {
        "path": source.path or ""
    }
    for place, text in texts.items():
        literal = REFERENCE.sub("", text)
        if (SECRET_OPTION.search(place) and literal.strip()) or SECRET_IN_URL.search(literal):
            yield (
                f"sources[{source.table_id}].{place}: would store a secret; "
                "refer to it in an option, as '{{env/NAME}}' or '{{secrets/SCOPE/KEY}}'"
            )


def resolved_options(source: Source) -> dict[str, str]:
    def look_up(reference: re.Match[str]) -> str:
        if reference["scope"]:
            from databricks.sdk import WorkspaceClient

            return str(WorkspaceClient().dbutils.secrets.get(reference["scope"], reference["key"]))
        if reference["variable"] not in os.environ:
            raise ConfigError([f"sources[{source.table_id}].options: {reference['variable']} is not set"])
        return os.environ[reference["variable"]]

    return {name: REFERENCE.sub(look_up, str(value)) for name, value in source.options.items()}
