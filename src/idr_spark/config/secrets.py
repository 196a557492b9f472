"""References to secrets in a source's options. Only the reference is ever stored or printed."""

import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

from idr_spark.config.schema import Source
from idr_spark.errors import ConfigError, IdrError

REFERENCE = re.compile(r"\{\{\s*(?:env/(?P<variable>\w+)|secrets/(?P<scope>[^/}]+)/(?P<key>[^/}\s]+))\s*\}\}")
WAIT_SECONDS = 30

SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|pwd|secret|token(?!iz)|credentials|^sig$|\.sas\.|user\.info"
    r"|(private|pvt|access|api|account)[._-]?key",
    re.I,
)
# These say where a secret is, or of what kind. Azure's names end in the account's host.
ABOUT_A_SECRET = re.compile(
    r"(file|path|url|uri|endpoint|provider|class|callback|type|source|name|id|encoding)"
    r"(\.\w+\.\w+\.core\.windows\.net)?$",
    re.I,
)
SETTING = re.compile(r"""(?<![\w.-])([\w.-]+) *=(?= *["'{]?([^\s&;,)"'}]*))""")
# user:password@host, which host:port;user=ann@shop is not; and Oracle's user/password@host.
LOGIN = re.compile(r"(?:://[^/@:;?\[\s]*:(?![\d\0]+[/;?,])|jdbc:oracle:\w+:[^/@]*/)([^@\s]*)@", re.I)
SQL_OPTIONS = ("query", "dbtable", "preparequery", "filter")

REASONS = {
    "NotFound": "there is no such scope or key",
    "PermissionDenied": "access is denied; check the sign-in, and READ on the scope",
    "Unauthenticated": "Databricks refused the sign-in",
    "TimeoutError": "Databricks did not answer in time",
    "UnicodeDecodeError": "the secret is not UTF-8 text",
}


def plain_secret_faults(source: Source) -> Iterator[str]:
    texts = {f"options.{name}": (name, str(value)) for name, value in source.options.items()}
    for place, (name, text) in (texts | {"path": ("path", source.path or "")}).items():
        if _holds_secret(name, REFERENCE.sub("\0", text)):
            yield (
                f"sources[{source.table_id}].{place}: would store a secret; "
                "refer to it in an option, as '{{env/NAME}}' or '{{secrets/SCOPE/KEY}}'"
            )
    if REFERENCE.search(source.path or ""):
        yield f"sources[{source.table_id}].path: a reference is looked up only in `options`"


def _holds_secret(option: str, text: str) -> bool:
    """In `text`, a NUL stands for each reference."""
    if option.lower() in SQL_OPTIONS:  # a column may be called token; a connection string is a literal
        text = " ".join(re.findall(r"'([^']*)'", text))
    values = LOGIN.findall(text) + [
        value
        for name, value in [(option, text), *SETTING.findall(text)]
        if SECRET_NAME.search(name) and not ABOUT_A_SECRET.search(name)
    ]
    return "PRIVATE KEY-----" in text or any(
        value.strip('\0" \n').lower() not in ("", "true", "false") for value in values
    )


def resolved_options(source: Source) -> dict[str, str]:
    def resolved(name: str, text: str) -> str:
        try:
            return REFERENCE.sub(look_up, text)
        except IdrError as error:
            raise ConfigError([f"sources[{source.table_id}].options.{name}: {error}"]) from None

    return {name: resolved(name, str(value)) for name, value in source.options.items()}


def without_secrets(message: str, source: Source) -> str:
    """Puts each reference back in place of its value, which a connector's error may quote."""
    for reference in REFERENCE.finditer(" ".join(map(str, source.options.values()))):
        if secret := look_up(reference):
            message = message.replace(secret, reference[0])
    return message


def look_up(reference: re.Match[str]) -> str:
    """The value of a match of REFERENCE, or an IdrError that names the reference."""
    try:
        if reference["scope"]:
            return _from_scope(reference["scope"], reference["key"])
        if reference["variable"] in os.environ:
            return os.environ[reference["variable"]]
        reason = f"{reference['variable']} is not set"
    except IdrError as error:
        reason = str(error)
    except Exception as error:  # its text may quote the reply; on a cluster it is the JVM's or gRPC's
        known = (REASONS[kind.__name__] for kind in type(error).__mro__ if kind.__name__ in REASONS)
        reason = next(known, f"{type(error).__name__}; check the scope, the key, and READ on the scope")
    raise IdrError(f"cannot read {reference[0]}: {reason}")


def _from_scope(scope: str, key: str) -> str:
    """In a thread that can be left behind: the SDK retries an OAuth sign-in for five minutes regardless."""
    secret: Future[str] = Future()

    def fetch() -> None:
        try:
            secret.set_result(str(_dbutils().secrets.get(scope, key)))
        except Exception as error:
            secret.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    return secret.result(WAIT_SECONDS)


def _dbutils() -> Any:
    if "DATABRICKS_RUNTIME_VERSION" in os.environ:  # the platform's own needs no sign-in
        from databricks.sdk.runtime import dbutils

        return dbutils
    from databricks.sdk import WorkspaceClient
    from databricks.sdk.config import Config

    try:
        return WorkspaceClient(config=Config(retry_timeout_seconds=WAIT_SECONDS)).dbutils
    except ValueError:  # the SDK's text lists the settings that it found
        raise IdrError(
            "cannot sign in to Databricks; set DATABRICKS_CONFIG_PROFILE, or DATABRICKS_HOST and DATABRICKS_TOKEN"
        ) from None
