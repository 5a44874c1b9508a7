"""MariaDB and SingleStore: what keeps a source transaction whole on the target."""

import pytest

from harness import mysql_server
from harness.targets.mysql import ROW_GRANTS


@pytest.fixture
def pair(new_pipeline, source, mysql, relay):
    """Two tables that have been copied."""
    for table in ("a", "b"):
        source.execute(
            f"""CREATE TABLE {table} (id int PRIMARY KEY, n int, v text);
                INSERT INTO {table} SELECT i, i, i FROM generate_series(1, 5) i"""
        )
    pipeline = new_pipeline(mysql, "a", "b")
    pipeline.set_target(url=relay.url)
    pipeline.sync()
    return pipeline


def sent_during(relay, action):
    before = len(relay.commands())
    action()
    return relay.commands()[before:]


def count(commands, words):
    return sum(words in command for command in commands)


def test_a_truncate_commits_with_the_rest(pair, source, relay):
    source.execute("TRUNCATE a; INSERT INTO a VALUES (9, 9, 'z'); UPDATE b SET n = 0")
    sent = sent_during(relay, pair.sync)
    assert count(sent, b"TRUNCATE") == 0
    assert count(sent, b"*/ COMMIT") == 1


def test_a_row_that_the_server_refuses_costs_no_other_write(pair, source, mysql, relay):
    pair.set(on_bad_row="quarantine")
    for table in ("a", "b"):
        mysql.forbid_negative(table, "n")
    source.execute(
        """UPDATE a SET n = CASE id WHEN 2 THEN -1 ELSE 0 END;
           UPDATE b SET n = CASE id WHEN 4 THEN -1 ELSE 0 END"""
    )
    sent = sent_during(relay, lambda: pair.catch_up(expect=3))
    assert mysql.rows("a", "id", "n") == [(1, 0), (2, 2), (3, 0), (4, 0), (5, 0)]
    assert mysql.rows("b", "id", "n") == [(1, 0), (2, 0), (3, 0), (4, 4), (5, 0)]
    assert sorted(row["key"] for row in pair.quarantined()) == ["id=2", "id=4"]
    assert count(sent, b"*/ COMMIT") == 1


def test_a_value_that_no_column_holds_needs_no_rollback(new_pipeline, source, singlestore):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, day date)")
    pipeline = new_pipeline(singlestore, "t", defaults={"on_bad_row": "quarantine"})
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (1, '0999-01-01'), (2, '2024-01-01')")
    pipeline.catch_up(expect=3)
    assert singlestore.rows("t", "id") == [(2,)]
    assert [row["key"] for row in pipeline.quarantined()] == ["id=1"]


def test_a_strict_target_rolls_back_all_tables_for_a_refused_row(pair, source, mysql):
    pair.set_target(atomicity="strict")
    mysql.forbid_negative("b", "n")
    source.execute("TRUNCATE a; UPDATE b SET n = 3 - id")
    assert "row.refused" in pair.catch_up(expect=1).codes
    assert mysql.count("a") == 5
    assert mysql.rows("b", "n") == [(n,) for n in range(1, 6)]

    mysql.allow_negative("b")
    pair.sync()


def test_a_locked_row_holds_back_only_its_table(pair, source, mysql):
    with pair.running(active=2), mysql_server.connect(mysql.server.url, mysql.server) as other:
        for statement in ("BEGIN", f"UPDATE {mysql.name}.b SET v = 'held' WHERE id = 1"):
            mysql_server.rows(other, statement)
        source.execute("UPDATE a SET n = 0; UPDATE b SET n = 0")
        pair.wait_until_equal("a")
        assert mysql.rows("b", "n") == [(n,) for n in range(1, 6)]
        mysql_server.rows(other, "ROLLBACK")
        pair.wait_until_equal("b")


def test_one_transaction_can_reach_two_databases(new_pipeline, source, mysql):
    other = mysql.staging_schema
    source.execute("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
    pipeline = new_pipeline(mysql, "a", {"table": "b", "to": f"{other}.b"})
    pipeline.catch_up()
    source.execute("INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
    assert pipeline.catch_up().warnings == []
    assert mysql.rows("a", "id") == [(1,)]
    assert list(mysql.query(f"SELECT id FROM {other}.b")) == [(2,)]


def test_a_refused_row_rolls_back_the_other_database_too(new_pipeline, source, mysql):
    other = mysql.staging_schema
    for table in "ab":
        source.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, n int)")
    pipeline = new_pipeline(mysql, {"table": "a", "to": f"{other}.a"}, "b")
    pipeline.set_target(atomicity="strict")
    pipeline.catch_up()
    mysql.forbid_negative("b", "n")
    source.execute("INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1), (2, -1)")
    assert "row.refused" in pipeline.catch_up(expect=1).codes
    assert list(mysql.query(f"SELECT id FROM {other}.a")) == mysql.rows("b", "id") == []

    pipeline.set(on_bad_row="quarantine")
    pipeline.catch_up(expect=3)
    assert list(mysql.query(f"SELECT id FROM {other}.a")) == mysql.rows("b", "id") == [(1,)]


def test_a_table_with_no_key_has_its_checkpoint_in_its_own_database(new_pipeline, source, mysql):
    other = mysql.staging_schema
    for table in "ab":
        source.execute(f"CREATE TABLE {table} (n int); ALTER TABLE {table} REPLICA IDENTITY FULL")
    pipeline = new_pipeline(mysql, "a", {"table": "b", "to": f"{other}.b"})
    pipeline.catch_up()
    source.execute("INSERT INTO a VALUES (1), (1); INSERT INTO b VALUES (2), (2)")
    pipeline.catch_up()
    assert mysql.rows("a", "n") == [(1,), (1,)]
    assert list(mysql.query(f"SELECT n FROM {other}.b")) == [(2,), (2,)]
    for database in (mysql.name, other):
        assert list(mysql.query(f"SELECT COUNT(*) FROM {database}._rowtide_checkpoints")) == [(1,)]


@pytest.mark.long
def test_eight_locked_tables_are_left_behind_and_rejoin(new_pipeline, source, mysql):
    *locked, free = names = [f"t{number}" for number in range(9)]
    for name in names:
        source.execute(
            f"CREATE TABLE {name} (id int PRIMARY KEY, n int); INSERT INTO {name} VALUES (1, 0)"
        )
    pipeline = new_pipeline(mysql, "public.*")
    with pipeline.running(active=9) as process:
        with mysql.connect() as other:
            for statement in ("BEGIN", *(f"UPDATE {name} SET n = 7" for name in locked)):
                mysql_server.rows(other, statement)
            source.execute(";".join(f"UPDATE {name} SET n = 1" for name in names))
            pipeline.wait_until_equal(free)
            process.wait_for_log("entity.out_of_step", times=8)
        pipeline.wait_until_equal()
        process.wait_for_log("in step with the others again", times=8)


@pytest.mark.parametrize("atomicity", ["strict", "transaction"])
def test_foreign_keys_neither_refuse_nor_cascade(new_pipeline, source, mariadb, atomicity):
    tables = (
        "CREATE TABLE parent (id int PRIMARY KEY, n int UNIQUE)",
        """CREATE TABLE child (id int PRIMARY KEY, up int,
                               FOREIGN KEY (up) REFERENCES parent (id) ON DELETE CASCADE)""",
        "CREATE TABLE baby (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES child (id))",
    )
    fill = ";".join(
        f"INSERT INTO {table} SELECT i, i FROM generate_series(1, 20) i"
        for table in ("parent", "child", "baby")
    )
    source.execute(*tables, fill)
    mariadb.execute(*tables)
    _, url = mariadb.create_user(f"{ROW_GRANTS} ON {mariadb.name}.*")
    pipeline = new_pipeline(mariadb, "public.*")
    pipeline.set_target(url=url, atomicity=atomicity)
    pipeline.sync()
    # Because of its second unique key, a parent is updated by a delete and an insert.
    source.execute("UPDATE parent SET n = -n; DELETE FROM baby WHERE id < 5")
    source.execute("DELETE FROM parent WHERE id < 5")
    pipeline.sync()
    source.execute(f"TRUNCATE parent CASCADE; {fill}")
    pipeline.sync()


@pytest.fixture
def toasted(new_pipeline, source, mysql, relay):
    """The log leaves `big` out of an update that does not change it."""
    source.execute(
        """CREATE TABLE t (k text, id int, n numeric(30,10), x float8, b bytea, j jsonb, big text,
                           PRIMARY KEY (k, id));
           ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO t SELECT k, i, 0, 0, '', '{}', repeat(k || i, 3000)
           FROM unnest('{a,A,"a "}'::text[]) k, generate_series(1, 30) i"""
    )
    pipeline = new_pipeline(mysql, "t")
    pipeline.set_target(url=relay.url)
    pipeline.sync()
    return pipeline


def test_an_update_without_its_large_value_sets_the_other_columns(toasted, source, relay):
    for change in (
        """UPDATE t SET n = nullif(id, 3) * 1e18 + 1e-10,
                        x = 0.1::float8 * id * 10::float8 ^ (id * 9 - 99),
                        b = int4send(-id), j = jsonb_build_object(k, id)
           WHERE k <> 'A'""",
        "UPDATE t SET n = NULL WHERE k = 'A' AND id = 1",
        "UPDATE t SET n = n",  # The server counts no row as changed.
    ):
        source.execute(change)
        sent = sent_during(relay, toasted.sync)
        assert 0 < count(sent, b"*/ UPDATE") <= 2
        assert count(sent, b"INSERT INTO") == 0


def test_a_row_that_such_an_update_misses_is_put_whole(toasted, source, mysql):
    mysql.execute("DELETE FROM t WHERE id = 7")
    source.execute("UPDATE t SET n = 1")
    toasted.sync()
