import os

import pytest

from idr_spark import local_session
from idr_spark.local.tuning import WITHOUT_CODE_GENERATION

pytest.register_assert_rewrite("world")


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(warehouse):
    os.environ["IDR_JARS"] = "org.duckdb:duckdb_jdbc:2.0.0.1,org.postgresql:postgresql:42.7.15"
    settings = {"spark.sql.shuffle.partitions": "4", "spark.driver.memory": "3g"}
    session = local_session(warehouse, **settings, **WITHOUT_CODE_GENERATION)
    del os.environ["IDR_JARS"]
    yield session
    session.stop()


@pytest.fixture(params=["true", "false"], ids=["ansi", "not ansi"])
def either_ansi(spark, request):
    spark.conf.set("spark.sql.ansi.enabled", request.param)
    yield
    spark.conf.unset("spark.sql.ansi.enabled")
