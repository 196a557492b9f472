import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from modeling.generated import labelled
from modeling.in_memory import TableData

from idr_spark.config.modeling import ModelingSettings
from idr_spark.errors import ModelError
from idr_spark.modeling.scoring import explain_pair
from idr_spark.modeling.training import train

RECORDS = labelled("people", 200).select(["first_name", "last_name", "dob", "email", "city"])
SETTINGS = ModelingSettings(model_instructions="Birth dates are reliable.", model_endpoint="chat")


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(
            (self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
        )
        if self.path == "/serving-endpoints/chat/invocations":
            self.answer(200, {"choices": [{"message": {"role": "assistant", "content": self.server.reply}}]})
        else:
            self.do_GET()

    def do_GET(self):
        self.answer(404, {"error_code": "RESOURCE_DOES_NOT_EXIST", "message": "No such endpoint"})

    def answer(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        """Stay quiet."""


@pytest.fixture
def endpoint(monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), Endpoint)
    server.requests, server.reply = [], "{}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name in [name for name in os.environ if name.startswith("DATABRICKS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DATABRICKS_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DATABRICKS_TOKEN", "stub")
    monkeypatch.setenv("DATABRICKS_AUTH_TYPE", "pat")
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_the_reply_changes_the_model_and_is_stored(endpoint):
    change = {
        "must_agree": ["dob"],
        "exact_only": ["email"],
        "ignore": ["city"],
        "roles": {"last_name": "text"},
    }
    endpoint.reply = f"Here it is:\n```json\n{json.dumps(change)}\n```"
    model = train(TableData(RECORDS), SETTINGS)
    assert model.instructed.model_dump(exclude_defaults=True) == change
    assert model.fields == {"dob": "date", "email": "email", "first_name": "first_name", "last_name": "text"}
    person = {
        "first_name": "Rosalind",
        "last_name": "Quenneville",
        "dob": "1971-03-09",
        "email": "rq1@a.example",
    }
    explanation = explain_pair(model, person, person | {"dob": "1999-12-24", "email": "rq2@a.example"})
    assert explanation.score == 0
    assert {weight.field: weight.level for weight in explanation.fields}["email"] == "different"


def test_names_and_statistics_are_sent_and_no_values(endpoint):
    train(TableData(RECORDS), SETTINGS)
    ((_, body),) = endpoint.requests
    request = json.loads(json.loads(body)["messages"][1]["content"])
    assert request["instructions"] == SETTINGS.model_instructions
    assert set(request["fields"]) == set(RECORDS.column_names)
    values = {value for row in RECORDS.to_pylist() for value in row.values() if value and len(value) > 4}
    assert [value for value in values if value in body] == []


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("I cannot help with that.", "not a valid change"),
        ('{"threshold": 0}', "threshold: Extra inputs"),
        ('{"roles": {"dob": "birthday"}}', "roles.dob"),
        ('{"ignore": ["salary"]}', "unknown fields: salary"),
    ],
)
def test_an_invalid_reply_is_refused(endpoint, reply, message):
    endpoint.reply = reply
    with pytest.raises(ModelError, match=message):
        train(TableData(RECORDS), SETTINGS)


def test_an_unknown_endpoint_is_a_clear_error(endpoint):
    with pytest.raises(ModelError, match="'other' could not be queried"):
        train(TableData(RECORDS), SETTINGS.model_copy(update={"model_endpoint": "other"}))


def test_instructions_need_an_endpoint():
    with pytest.raises(ModelError, match=r"needs modeling\.model_endpoint"):
        train(TableData(RECORDS), ModelingSettings(model_instructions="Prefer e-mail."))
