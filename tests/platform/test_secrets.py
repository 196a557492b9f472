"""Which options count as secrets, and their look-up, with the real SDK against a Secrets API on loopback."""

import base64
import logging
import re
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import pytest
from loopback import Reply, in_turn, signed_in_to

from idr_spark.config import secrets
from idr_spark.config.files import load_config
from idr_spark.config.schema import Source
from idr_spark.config.secrets import plain_secret_faults, resolved_options
from idr_spark.errors import ConfigError

TOKEN = "token-for-the-stub"
VALUE = r"hünter2 \1 {{env/HOME}}"
ENCODED = base64.b64encode(VALUE.encode()).decode()
SECRET_NAMES = """
    password sfPassword proxy_password sslpassword pem_private_key private_key_base64 private_key_file_pwd
    sfToken oauthClientSecret awsSecretKey temporary_aws_secret_access_key temporary_azure_sas_token
    credentials gcpAccessToken OAuthPvtKey motherduck_token fs.azure.account.key.shop.dfs.core.windows.net
    fs.azure.sas.box.shop.blob.core.windows.net
"""
HARMLESS_NAMES = """
    credentialsFile private_key_file gcpAccessTokenProvider oauthTokenRequestUrl oauthClientId sfAuthenticator
    sslpasswordcallback passwordCharacterEncoding temporary_aws_access_key_id fs.s3a.aws.credentials.provider
    fs.azure.sas.token.provider.type.shop.dfs.core.windows.net tokenizer
"""


def source(options=None, **more):
    return Source(table_id="crm", format="jdbc", entity_key_expr="id", options=options or {}, **more)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "%s") for name in SECRET_NAMES.split()),
        ("url", "jdbc:postgresql://db/crm?user=ann&password=%s&ssl=true"),
        ("url", "jdbc:mysql://ann:%s@db:3306/crm"),
        ("url", "jdbc:mysql://{{env/WHO}}:%s@db/crm"),
        ("url", "jdbc:databricks://db:443;UID=token;PWD=%s"),
        ("url", "jdbc:sqlserver://db:1433;password={%s};encrypt=true"),
        ("url", "jdbc:oracle:thin:ann/%s@//db:1521/crm"),
        ("url", 'jdbc:oracle:thin:ann/"%s"@db:1521:crm'),
        ("url", "jdbc:snowflake://db/?private_key_base64=%s"),
        ("url", "jdbc:bigquery://db:443;OAuthType=0;OAuthPvtKey=%s"),
        ("tempdir", "https://store/box?sv=1&sig=%s"),
        ("kafka.sasl.jaas.config", 'Login required username="ann" password="%s";'),
        ("query", "SELECT * FROM postgres_scan('password=%s host=db', 'public', 'people')"),
    ],
)
def test_a_secret_is_refused_and_a_reference_in_its_place_is_not(name, text):
    (fault,) = plain_secret_faults(source({name: text % "hunter2"}))
    assert f"options.{name}: would store a secret" in fault and "hunter2" not in fault
    assert not list(plain_secret_faults(source({name: text % "{{secrets/idr/crm}}"})))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "plain") for name in HARMLESS_NAMES.split()),
        ("forward_spark_s3_credentials", True),
        ("url", "jdbc:sqlserver://db:1433;user=ann@shop"),
        ("url", "jdbc:postgresql://db:{{env/PORT}}/crm?user=ann@shop"),
        ("url", "jdbc:oracle:thin:@//db:1521/crm"),
        ("url", "jdbc:oracle:thin:/@wallet"),
        ("url", "jdbc:snowflake://db/?private_key_file=/keys/idr.p8"),
        ("tempdir", "abfss://box@shop.dfs.core.windows.net/x"),
        ("query", "SELECT * FROM a JOIN b ON a.token=b.token WHERE secret='no'"),
    ],
)
def test_a_harmless_option_is_accepted(name, value):
    assert not list(plain_secret_faults(source({name: value})))


def test_a_key_under_any_name_and_secrets_in_a_path():
    assert list(plain_secret_faults(source({"sslkey": "-----BEGIN PRIVATE KEY-----\nabc"})))
    assert "would store" in next(plain_secret_faults(source(path="s3a://id:hunter/2@bucket/people")))
    assert "only in `options`" in next(plain_secret_faults(source(path="https://store/x?sig={{env/SIG}}")))


def test_the_manuals_examples_are_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/warehouses.md").read_text()
    formats = []
    for example in re.findall(r"```yaml\n(.*?)```", page, re.S):
        (tmp_path / "idr.yml").write_text(example + "rules: [{rule_id: email, identifier_type: EMAIL}]")
        formats += [source.format for source in load_config(tmp_path / "idr.yml").sources]
    assert formats == ["jdbc", "jdbc", "net.snowflake.spark.snowflake", "bigquery"]


class SecretsApi:
    def __init__(self):
        self.answer = in_turn(Reply(body={"key": "crm", "value": ENCODED}))
        self.about_itself = in_turn(Reply())

    def __call__(self, request):
        if request.path != "/api/2.0/secrets/get":
            return self.about_itself(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(401, {"error_code": "UNAUTHENTICATED", "message": "Invalid access token."})
        return self.answer(request)


@pytest.fixture
def api(monkeypatch, tmp_path):
    with signed_in_to(SecretsApi(), TOKEN, monkeypatch, tmp_path) as stub:
        yield stub


def fault_for(reference="{{secrets/idr/crm}}"):
    with pytest.raises(ConfigError) as raised:
        resolved_options(source({"password": reference}))
    (fault,) = raised.value.faults
    assert fault.startswith(f"sources[crm].options.password: cannot read {reference}: ") and "\n" not in fault
    assert not re.search(f"nter2|{ENCODED}|{TOKEN}", "".join(traceback.format_exception(raised.value)))
    return fault


def test_references_are_filled_in_as_they_are_and_not_logged(api, monkeypatch, caplog):
    monkeypatch.setenv("WHO", "ann")
    caplog.set_level(logging.DEBUG)
    options = {"url": "db?user={{env/WHO}}&password={{ secrets/idr/crm }}", "dbtable": "people"}
    assert resolved_options(source(options)) == options | {"url": f"db?user=ann&password={VALUE}"}
    assert api.server.requests[-1].query == {"scope": "idr", "key": "crm"}
    assert "secrets/get" in caplog.text and not re.search(f"nter2|{ENCODED}|{TOKEN}", caplog.text)


def test_a_variable_that_is_not_set(monkeypatch):
    monkeypatch.delenv("CRM", raising=False)
    assert "CRM is not set" in fault_for("{{env/CRM}}")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(404, {"error_code": "RESOURCE_DOES_NOT_EXIST", "message": "No."}), "no such scope or key"),
        (Reply(403, {"error_code": "PERMISSION_DENIED", "message": "No."}), "access is denied"),
        (Reply(400, {"error_code": "BAD_REQUEST", "message": VALUE}), "BadRequest"),
        (Reply(200, b"<html>hunter2</html>"), "check the scope"),
        (Reply(body={"value": base64.b64encode(b"\xffhunter2").decode()}), "not UTF-8"),
    ],
)
def test_a_refusal_is_one_fault(api, reply, said):
    api.answer = in_turn(reply)
    assert said in fault_for()


def test_a_wrong_or_missing_sign_in(api, monkeypatch):
    monkeypatch.setenv("DATABRICKS_TOKEN", "expired")
    assert "refused the sign-in" in fault_for()
    monkeypatch.delenv("DATABRICKS_TOKEN")
    assert "cannot sign in" in fault_for()


def test_a_silent_workspace_is_not_waited_for(api, monkeypatch):
    resolved_options(source({"password": "{{secrets/idr/crm}}"}))  # imports the SDK
    monkeypatch.setattr(secrets, "WAIT_SECONDS", 1)
    over, before = threading.Event(), set(threading.enumerate())
    api.answer = api.about_itself = lambda request: over.wait(20) and Reply()
    started = time.monotonic()
    assert "did not answer in time" in fault_for()
    assert time.monotonic() - started < 10
    over.set()
    for thread in set(threading.enumerate()) - before:  # so that nothing outlives the stub
        thread.join()


def test_a_job_uses_the_platforms_dbutils_without_a_sign_in(api, monkeypatch):
    monkeypatch.delenv("DATABRICKS_TOKEN")
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    script = """
import sys
from unittest.mock import Mock
from idr_spark.config.secrets import Source, resolved_options

sys.modules["dbruntime"], dbutils = Mock(), Mock()
namespace = sys.modules["dbruntime"].UserNamespaceInitializer.getOrCreate()
namespace.get_namespace_globals.return_value = {"dbutils": dbutils}
dbutils.secrets.get.side_effect = ["found", RuntimeError("hunter2")]
source = Source(table_id="crm", entity_key_expr="id", options={"password": "{{secrets/idr/crm}}"})
print(resolved_options(source))
resolved_options(source)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "found" in done.stdout and not api.server.requests, done.stderr
    assert "cannot read {{secrets/idr/crm}}: RuntimeError" in done.stderr and "hunter2" not in done.stderr
