"""Tables with no key, with a full replica identity and with none."""

from collections import Counter

import pytest

from harness.auditor import Auditor
from harness.faults.bank import WITH_TRANSACTIONS
from harness.program import rowtide, statements_in
from harness.targets import TARGETS
from harness.waiting import PATIENCE, eventually, wait_until

TABLE = "CREATE TABLE k (id int, n int, doc json)"
FULL = "ALTER TABLE k REPLICA IDENTITY FULL"
ROWS = """INSERT INTO k VALUES (1, NULL, NULL), (1, NULL, NULL), (2, 2, '{"a": 1}'),
                               (2, 2, '{"a": 1}'), (3, 3, '[]')"""
ONE_OF = "ctid = (SELECT min(ctid) FROM k WHERE id = {})"


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.long] * (name == "mysql8"))
        for name in (*WITH_TRANSACTIONS, "mongodb")
    ]
)
def taker(request, servers):
    with TARGETS[request.param](servers.target(request.param)) as fresh:
        yield fresh


def assert_same(source, target):
    stored = [tuple(None if v is ... else v for v in row) for row in target.rows("k", "id", "n")]
    assert Counter(stored) == Counter(source.rows("SELECT id, n FROM k"))


def test_a_full_identity_follows_every_change(source, new_pipeline, taker):
    source.execute(TABLE, FULL, ROWS)
    pipeline = new_pipeline(taker, "k")
    pipeline.catch_up()
    source.execute(
        f"DELETE FROM k WHERE {ONE_OF.format(1)}",
        f"UPDATE k SET n = 20 WHERE {ONE_OF.format(2)}",
        "INSERT INTO k VALUES (3, 3, '[]')",
    )
    assert pipeline.catch_up().entity()["rows_copied"] == 0
    assert_same(source, taker)
    pipeline.command("verify")
    source.execute("TRUNCATE k", ROWS)
    pipeline.catch_up()
    assert_same(source, taker)


def test_no_identity_follows_inserts_and_is_copied_after_other_changes(source, new_pipeline, taker):
    source.execute(TABLE, ROWS)
    pipeline = new_pipeline(taker, "k")
    pipeline.catch_up()
    source.execute(ROWS)
    assert pipeline.catch_up().entity()["rows_copied"] == 0
    assert_same(source, taker)
    source.execute("UPDATE k SET n = 0 WHERE id = 1", "DELETE FROM k WHERE id = 2")
    pipeline.catch_up()
    assert_same(source, taker)
    pipeline.command("verify")


def test_a_copy_alone_and_verify(source, new_pipeline, taker):
    source.execute(TABLE, ROWS)
    pipeline = new_pipeline(taker, "k")
    pipeline.copy()
    assert_same(source, taker)
    pipeline.command("verify")
    taker.insert("k", id=1)
    pipeline.command("verify", expect=1)


def test_a_running_pipeline_copies_it_again_in_one_step(source, new_pipeline, postgres):
    source.execute(TABLE, "INSERT INTO k SELECT i, 0 FROM generate_series(1, 5000) i")
    pipeline = new_pipeline(postgres, "k")
    pipeline.set(copy={"batch_rows": 200})
    query = "SELECT count(*), min(n), max(n) FROM k"
    with pipeline.running(), Auditor(postgres, query) as auditor:
        auditor.wait_for_read()
        source.execute("UPDATE k SET n = 1")
        wait_until(lambda: (5000, 1, 1) in auditor.answers, "the update is seen")
    assert auditor.answers == {(5000, 0, 0), (5000, 1, 1)}


def test_check_gives_the_statement_that_avoids_copies(source, new_pipeline, postgres):
    source.execute(TABLE, ROWS)
    pipeline = new_pipeline(postgres, "k")
    with pipeline.running() as process:
        (statement,) = statements_in(*pipeline.command("check").warnings)
        assert "REPLICA IDENTITY FULL" in statement
        source.execute(statement, f"DELETE FROM k WHERE {ONE_OF.format(1)}")
        eventually(lambda: assert_same(source, postgres))
        process.require_alive()
    pipeline.catch_up()
    source.execute("UPDATE k SET n = 7")
    assert pipeline.catch_up().entity()["rows_copied"] == 0
    assert_same(source, postgres)


def test_a_table_gains_a_key(source, new_pipeline, postgres):
    source.execute(TABLE, FULL, "INSERT INTO k VALUES (1, 1), (2, 2)")
    pipeline = new_pipeline(postgres, "k")
    pipeline.catch_up()
    source.execute("ALTER TABLE k ADD PRIMARY KEY (id)", "UPDATE k SET n = 0")
    pipeline.sync("k")


def test_a_target_that_needs_keys_refuses_that_table_alone(
    source, small_table, tmp_path, cassandra
):
    source.execute(TABLE, ROWS)
    result = rowtide(
        *("run", "--from", source.url, "--to", cassandra.url, "public.*", "--state", tmp_path),
        *("--until", "caught-up", "--timeout", PATIENCE, "--json"),
        expect=1,
    )
    assert [result.entity(table)["state"] for table in "kt"] == ["error", "active"]
    assert "key" in result.complaint
    assert cassandra.count("t") == 3
    source.execute("UPDATE k SET n = 0; DELETE FROM k")
