"""Turning `model_instructions` into a validated change, through a Databricks serving endpoint."""

import json
from collections.abc import Mapping
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from idr_spark.config.modeling import ModelingSettings, Role
from idr_spark.errors import ModelError
from idr_spark.modeling.model import SpecificationChange

_PROMPT = f"""You configure a Fellegi-Sunter record linkage model. You get a user's instructions and
statistics of the fields. Reply with one JSON object and nothing else. Every key is optional:
"roles": an object from field name to one of {", ".join(get_args(Role))};
"ignore": fields that must not be evidence;
"exact_only": fields on which similar values must count as different;
"must_agree": fields on which clearly different values rule a match out;
"reason": one sentence.
Change only what the instructions ask for."""


def ask_for_change(
    settings: ModelingSettings, fields: Mapping[str, Role], sample: pa.Table
) -> SpecificationChange:
    """Send the instructions with the fields' names and statistics. No value leaves the process."""
    if not settings.model_endpoint:
        raise ModelError(
            "modeling.model_instructions needs modeling.model_endpoint, the name of a Databricks serving "
            "endpoint for chat. Set it, or remove the instructions."
        )
    request = {
        "instructions": settings.model_instructions,
        "sampled_records": sample.num_rows,
        "fields": {name: _statistics(role, sample[name]) for name, role in fields.items()},
    }
    return _validated(_query(settings.model_endpoint, json.dumps(request)), fields)


def _statistics(role: Role, column: pa.ChunkedArray) -> dict[str, object]:
    return {
        "role": role,
        "filled": len(column) - column.null_count,
        "distinct": pc.count_distinct(column).as_py(),
        "mean_length": round(pc.mean(pc.utf8_length(column)).as_py() or 0, 1),
    }


def _query(endpoint: str, request: str) -> str:
    from databricks.sdk import WorkspaceClient
    from databricks.sdk.service.serving import ChatMessage, ChatMessageRole

    messages = [
        ChatMessage(role=ChatMessageRole.SYSTEM, content=_PROMPT),
        ChatMessage(role=ChatMessageRole.USER, content=request),
    ]
    try:
        response = WorkspaceClient().serving_endpoints.query(endpoint, messages=messages, temperature=0.0)
    except (OSError, ValueError) as error:  # the SDK's own errors and timeouts are OSErrors
        raise ModelError(f"The serving endpoint {endpoint!r} could not be queried: {error}") from None
    message = response.choices[0].message if response.choices else None
    if message is None or not isinstance(message.content, str):
        raise ModelError(f"The serving endpoint {endpoint!r} gave no text. It must serve a chat model.")
    return message.content


def _validated(reply: str, fields: Mapping[str, Role]) -> SpecificationChange:
    try:
        # Chat models like to wrap JSON in prose or a code fence.
        change = SpecificationChange.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'reply'}: {e['msg']}" for e in error.errors())
        raise ModelError(f"The reply to model_instructions is not a valid change: {faults}") from None
    unknown = sorted({*change.roles, *change.ignore, *change.exact_only, *change.must_agree} - set(fields))
    if unknown:
        raise ModelError(f"The reply to model_instructions names unknown fields: {', '.join(unknown)}.")
    return change
