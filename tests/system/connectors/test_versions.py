"""A slice of the conformance suite, on other releases of the servers than the usual ones."""

import pytest

from harness.builtin_types import EVERY_TYPE
from harness.cases import Rehearsal, load_cases
from harness.database import Database
from harness.load import Load, create_busy_table
from harness.pipeline import Pipeline
from harness.targets import MongoTarget, PostgresTarget

PAIRS = [
    ("postgres14", "postgres18", PostgresTarget),
    ("postgres18", "postgres14", PostgresTarget),
    ("postgres16", "postgres18", PostgresTarget),
    ("postgres14", "mongodb42", MongoTarget),
    ("postgres18", "mongodb-rs", MongoTarget),
]


@pytest.fixture(params=PAIRS, ids=lambda pair: f"{pair[0]}-to-{pair[1]}")
def pair(request, servers):
    source_name, target_name, adapter = request.param
    with (
        Database(servers.source(source_name)) as source,
        adapter(servers.target(target_name)) as target,
    ):
        yield source, target


@pytest.mark.long
def test_all_cases_and_types(pair, tmp_path):
    cases = [*load_cases("rows"), *load_cases("schema"), EVERY_TYPE]
    faults = Rehearsal(tmp_path, *pair, cases).play("stopped")
    assert {name: found[:5] for name, found in faults.items() if found} == {}


def test_live_load_with_a_bad_row_and_a_resync(pair, tmp_path):
    source, target = pair
    create_busy_table(source, "t", 1000)
    pipeline = Pipeline(tmp_path, source, target, [{"table": "t", "on_bad_row": "quarantine"}])
    with Load(source, ["t"], range(500)) as load, pipeline.running():
        target.forbid_negative("t", "n")
        source.execute("INSERT INTO t VALUES (2000, -1)")
        load.wait_for_commits(30)
    pipeline.catch_up(expect=3)
    pipeline.assert_equal(where="n >= 0")
    target.allow_negative("t")
    target.insert("t", id=3000, n=0)
    pipeline.command("resync")
    pipeline.assert_equal()


def test_generated_columns_of_postgres_18(servers, tmp_path, postgres):
    with Database(servers.source("postgres18")) as source:
        source.execute(
            """CREATE TABLE t (id int PRIMARY KEY, n int,
                               kept int GENERATED ALWAYS AS (2 * n) STORED,
                               virtual int GENERATED ALWAYS AS (3 * n) VIRTUAL);
               CREATE TABLE stored_in_identity (id int PRIMARY KEY, n int,
                                                kept int GENERATED ALWAYS AS (2 * n) STORED);
               CREATE TABLE virtual_in_identity (LIKE t INCLUDING ALL);
               ALTER TABLE stored_in_identity REPLICA IDENTITY FULL;
               ALTER TABLE virtual_in_identity REPLICA IDENTITY FULL"""
        )
        tables = source.tables()
        source.execute(*(f"INSERT INTO {table} VALUES (1, 1)" for table in tables))
        pipeline = Pipeline(tmp_path, source, postgres, map(str, tables))
        # To publish it would make the application's updates fail.
        assert "virtual_in_identity" in pipeline.catch_up(expect=1).complaint
        pipeline.config["entities"].remove("public.virtual_in_identity")
        pipeline.catch_up()
        source.execute(*(f"UPDATE {table} SET n = 5" for table in tables))
        pipeline.sync("t", "stored_in_identity")
