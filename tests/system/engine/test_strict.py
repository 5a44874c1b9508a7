"""Under `atomicity: strict`, a PostgreSQL target's foreign keys stay on and need no grant."""

import pytest

from harness.auditor import Auditor

FAMILY = """
    CREATE TABLE parent (id int PRIMARY KEY, name text UNIQUE);
    CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent {0});
    CREATE TABLE baby (id int PRIMARY KEY, child int REFERENCES child {0})"""
FILL = """
    INSERT INTO parent SELECT i, i FROM generate_series({0}, {1}) i;
    INSERT INTO child SELECT i, i FROM generate_series({0}, {1}) i;
    INSERT INTO baby SELECT i, i FROM generate_series({0}, {1}) i"""
TREE = "CREATE TABLE node (id int PRIMARY KEY, up int REFERENCES node {})"
CYCLE = """
    CREATE TABLE store (id int PRIMARY KEY, manager int);
    CREATE TABLE staff (id int PRIMARY KEY, store int NOT NULL REFERENCES store);
    ALTER TABLE store ADD FOREIGN KEY (manager) REFERENCES staff {}"""


@pytest.fixture
def strict(source, postgres, new_pipeline):
    """Makes these tables at both ends, and a pipeline whose role may only read and write them."""

    def make(tables):
        source.execute(tables)
        role, url = postgres.database.create_role()
        postgres.database.execute(
            tables, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
        )
        pipeline = new_pipeline(postgres, "public.*")
        pipeline.set_target(url=url, atomicity="strict")
        return pipeline

    return make


def test_only_strict_does_without_the_grant(strict):
    pipeline = strict(FAMILY.format(""))
    pipeline.command("check")
    assert "session_replication_role" not in pipeline.text("plan").stdout
    pipeline.set_target(atomicity="transaction")
    assert "atomicity: strict" in pipeline.command("check", expect=1).complaint


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE", "ON DELETE SET NULL"])
def test_inserts_deletes_and_new_parents(strict, source, action):
    pipeline = strict(FAMILY.format(action))
    source.execute(FILL.format(1, 100))
    pipeline.sync()
    for change in [
        FILL.format(101, 200),
        "DELETE FROM baby WHERE id < 50; DELETE FROM child WHERE id < 50;"
        "DELETE FROM parent WHERE id < 50",
        # The new parent takes the unique name of the old one.
        "UPDATE child SET parent = NULL WHERE id = 60; DELETE FROM parent WHERE id = 60;"
        "INSERT INTO parent VALUES (1000, '60'); UPDATE child SET parent = 1000 WHERE id = 61;"
        "DELETE FROM parent WHERE id = 61",
        "TRUNCATE parent CASCADE;" + FILL.format(190, 210),
    ]:
        source.execute(change)
        pipeline.sync()
    assert pipeline.quarantined() == []


def test_what_cascades_on_the_source_arrives_whole(strict, source, postgres):
    pipeline = strict(FAMILY.format("ON DELETE CASCADE ON UPDATE CASCADE"))
    source.execute(FILL.format(1, 100), "UPDATE parent SET name = NULL")
    query = "SELECT (SELECT count(*) FROM parent) - (SELECT count(*) FROM baby)"
    pipeline.sync()
    with pipeline.running(active=3), Auditor(postgres, query) as auditor:
        for n in range(1, 20):
            source.execute(
                f"DELETE FROM parent WHERE id = {n}",
                f"UPDATE parent SET id = -id WHERE id = {n + 50}",
            )
            auditor.wait_for_read()
        pipeline.wait_until_equal()
    assert auditor.answers == {(0,)}


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE"])
def test_a_table_that_refers_to_itself(strict, source, action):
    pipeline = strict(TREE.format(action))
    pipeline.set(changes={"batch_rows": 40}, copy={"batch_rows": 40})
    chain = "INSERT INTO node SELECT i, least(i + 1, {1}) FROM generate_series({0}, {1}) i"
    source.execute(chain.format(1, 100))
    pipeline.sync()
    source.execute(chain.format(101, 200), "UPDATE node SET up = 200 WHERE id = 10")
    pipeline.sync()
    source.execute("DELETE FROM node WHERE id BETWEEN 11 AND 100")
    pipeline.sync()
    assert pipeline.quarantined() == []


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE", "ON DELETE SET NULL"])
def test_a_delete_never_reaches_rows_that_only_the_target_has(strict, source, postgres, action):
    pipeline = strict(FAMILY.format(""))
    source.execute("INSERT INTO parent VALUES (1, 'a'), (2, 'b')")
    pipeline.sync()
    postgres.database.execute(
        f"CREATE TABLE note (parent int REFERENCES parent {action}); INSERT INTO note VALUES (1)"
    )
    source.execute("DELETE FROM parent")
    assert "parent" in pipeline.catch_up(expect=1).complaint
    assert postgres.rows("note", "parent") == [(1,)]
    assert postgres.count("parent") == 2

    postgres.database.execute("DELETE FROM note")
    pipeline.catch_up()
    assert postgres.count("parent") == 0


def test_a_key_change_that_no_order_allows_waits_for_a_deferred_constraint(
    strict, source, postgres
):
    pipeline = strict(FAMILY.format("ON UPDATE CASCADE"))
    source.execute(FILL.format(1, 3))
    pipeline.sync()
    source.execute("UPDATE parent SET id = 9 WHERE id = 1")
    assert "session_replication_role" in pipeline.catch_up(expect=1).output
    postgres.database.execute(
        "ALTER TABLE parent DROP CONSTRAINT parent_name_key, ADD UNIQUE (name) INITIALLY DEFERRED"
    )
    pipeline.sync()


def test_a_cycle_needs_a_deferrable_key(strict):
    assert "DEFERRABLE" in strict(CYCLE.format("")).command("check", expect=1).complaint


def test_changes_go_round_a_deferrable_cycle(strict, source):
    pipeline = strict(CYCLE.format("DEFERRABLE"))
    pipeline.sync()
    deferred = "BEGIN; SET CONSTRAINTS ALL DEFERRED; {}; COMMIT"
    for change in [
        "INSERT INTO store VALUES (1, 1), (2, 2); INSERT INTO staff VALUES (1, 1), (2, 2)",
        "DELETE FROM staff WHERE id = 1; DELETE FROM store WHERE id = 1",
    ]:
        source.execute(deferred.format(change))
        pipeline.sync()


def test_a_row_that_fails_only_at_the_commit_is_named(strict, source, postgres):
    pipeline = strict(FAMILY.format("DEFERRABLE INITIALLY DEFERRED"))
    source.execute(FILL.format(1, 3))
    pipeline.sync()
    source.execute(
        "ALTER TABLE baby DROP CONSTRAINT baby_child_fkey",
        "INSERT INTO baby VALUES (8, 1), (77, 9)",
    )
    complaint = pipeline.catch_up(expect=1).complaint
    assert "baby_child_fkey" in complaint
    assert "77" in complaint
    assert postgres.count("baby") == 3
