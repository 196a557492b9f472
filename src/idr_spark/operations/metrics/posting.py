"""Sends one HTTP request. A URL often is a secret, so no error repeats it."""

import base64
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from idr_spark.operations.metrics.metric import ExportError

TIMEOUT_SECONDS = 30


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow with an empty GET, and a sign-in page's 200 would pass for acceptance."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def checked_url(url: str | None, receiver: str) -> str:
    try:
        parts = urlsplit(url or "")
        if url and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ExportError(f"{receiver} needs a --url that starts with http:// or https://.")


def post(receiver: str, url: str, body: bytes, headers: Mapping[str, str]) -> None:
    """A user and password in the URL become basic authentication."""
    parts, headers = urlsplit(url), dict(headers)
    credentials, _, host = parts.netloc.rpartition("@")
    if credentials:
        headers["Authorization"] = f"Basic {base64.b64encode(unquote(credentials).encode()).decode()}"
    request = Request(parts._replace(netloc=host).geturl(), body, headers, method="POST")
    try:
        build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        raise refused(receiver, error.code) from None
    except (OSError, HTTPException, ValueError) as error:
        raise unreachable(receiver, error) from None


def refused(receiver: str, status: int) -> ExportError:
    return ExportError(f"{receiver} refused the metrics with HTTP {status}; they are kept for the next try.")


def unreachable(receiver: str, error: Exception) -> ExportError:
    reason = getattr(error, "reason", None)
    cause = type(reason if isinstance(reason, Exception) else error).__name__
    return ExportError(f"{receiver} could not be reached ({cause}); the metrics are kept for the next try.")
