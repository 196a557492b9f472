"""Makes the sender for a provider's name. The official clients are extras, loaded only when chosen."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from idr_spark.config.secrets import REFERENCE, look_up
from idr_spark.operations.metrics.metric import ExportError, Sender
from idr_spark.operations.metrics.plain import Webhook, print_metrics

if TYPE_CHECKING:
    from idr_spark.operations.metrics.prometheus import ScrapeEndpoint


def sender_for(provider: str, url: str | None = None, api_key: str | None = None) -> Sender:
    """`url` and `api_key` may be references: `env/NAME` or `secrets/SCOPE/KEY`."""
    if provider == "stdout":
        if url:
            raise ExportError("A --url needs a --provider: webhook, pushgateway or datadog.")
        return print_metrics
    if provider == "webhook":
        return Webhook(_resolved(url))
    if provider == "pushgateway":
        with _needing_extra("prometheus"):
            from idr_spark.operations.metrics.prometheus import Pushgateway
        return Pushgateway(_resolved(url))
    if provider == "datadog":
        with _needing_extra("datadog"):
            from idr_spark.operations.metrics.datadog import Datadog
        return Datadog(_resolved(api_key), _resolved(url))
    raise ExportError("The provider must be stdout, webhook, pushgateway or datadog.")


def scrape_endpoint(host: str, port: int) -> "ScrapeEndpoint":
    with _needing_extra("prometheus"):
        from idr_spark.operations.metrics.prometheus import ScrapeEndpoint
    return ScrapeEndpoint(host, port)


@contextmanager
def _needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise ExportError(f'This provider needs its client: pip install ".[{extra}]"') from None


def _resolved(text: str | None) -> str | None:
    """The braces of a source's references are optional here: in a job's parameters they are Databricks'."""
    reference = REFERENCE.fullmatch("{{" + (text or "").strip("{}") + "}}")
    return text if reference is None else look_up(reference).strip()
