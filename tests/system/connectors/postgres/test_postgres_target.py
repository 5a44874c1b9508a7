"""What is particular to PostgreSQL as a target."""

import re
import socket

import pytest

from devtools import install
from harness.builtin_types import EVERY_TYPE
from harness.database import Database
from harness.load import create_busy_table


@pytest.fixture
def pipeline(small_table, new_pipeline, postgres):
    return new_pipeline(postgres, "t")


@pytest.fixture
def restricted(pipeline, postgres):
    """A DBA has run the DDL and the grants of `plan`, and Rowtide's role has nothing else."""
    role, url = postgres.database.create_role()
    pipeline.config["targets"]["main"] = url
    assert "GRANT" in pipeline.command("check", expect=1).complaint
    postgres.database.execute(*pipeline.command("plan", expect=None).entity()["ddl"])
    postgres.database.execute(*pipeline.command("plan", expect=None).entity()["grants"])
    return role


def test_tables_are_made_with_the_source_s_types(new_pipeline, source, postgres):
    source.execute("CREATE SCHEMA sales; CREATE SCHEMA kinds")
    source.psql(EVERY_TYPE.part(1).splitlines()[0], schema="sales")
    source.execute(
        """CREATE TYPE kinds.mood AS ENUM ('it''s', 'calm');
           CREATE DOMAIN kinds.price AS numeric(5,2);
           CREATE TYPE kinds.offer AS (price kinds.price, moods kinds.mood[]);
           CREATE TYPE kinds.span AS RANGE (subtype = float8);
           CREATE TABLE sales.u (b int, a serial, offers kinds.offer[] NOT NULL, span kinds.span,
                                 PRIMARY KEY (a, b));
           INSERT INTO sales.u VALUES (1, 2, '{"(1.5,{calm})"}', '[1.5,2)')"""
    )
    new_pipeline(postgres, "sales.*").sync()
    for table in source.tables():
        ours, theirs = source.read(table), postgres.database.read(table)
        assert (theirs.columns, theirs.key) == (ours.columns, ours.key)


def test_to_can_name_another_schema(pipeline, postgres):
    pipeline.config["entities"] = [{"table": "t", "to": '"Other Schema".copy'}]
    pipeline.catch_up()
    assert postgres.count("Other Schema.copy") == 3


def test_an_existing_table_keeps_its_own_shape(pipeline, source, postgres):
    postgres.database.execute(
        """CREATE TABLE t (v varchar(9), loaded text DEFAULT 'theirs', n numeric(8,2),
                           id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY)"""
    )
    before = postgres.column_types("t")
    pipeline.catch_up()
    source.execute("UPDATE t SET n = 11 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    assert postgres.rows("t", "id", "n", "loaded") == [(1, 11, "theirs"), (3, 30, "theirs")]
    assert postgres.column_types("t") == before
    pipeline.command("verify")


def test_an_existing_table_that_cannot_take_the_rows_fails_check(pipeline, postgres):
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, n int, required text NOT NULL)")
    complaint = pipeline.command("check", expect=1).complaint
    assert "required" in complaint
    assert re.search(r"\bv\b", complaint)


def test_nothing_is_cut_or_rounded_unless_the_user_chose_it(new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t VALUES (1, 'åäö'), (2, 'åäöü'), (3, 'abc   ')"""
    )
    rule = {"type": "varchar(3)"}
    entity = {"table": "t", "on_bad_row": "quarantine", "columns": {"v": rule}}
    pipeline = new_pipeline(postgres, entity)
    pipeline.catch_up(expect=3)
    assert sorted(row["key"] for row in pipeline.quarantined()) == ["id=2", "id=3"]

    rule["if_unfit"] = "cut"
    pipeline.command("quarantine retry")
    pipeline.catch_up()
    assert postgres.rows("t", "id", "v") == [(1, "åäö"), (2, "åäö"), (3, "abc")]
    source.execute("INSERT INTO t VALUES (4, '😀😀😀😀')")
    assert pipeline.catch_up().entity()["adjusted"] == {"v": 1}


def test_no_transaction_is_larger_than_the_batch_limit(new_pipeline, source, postgres):
    create_busy_table(source, "t", 150)
    pipeline = new_pipeline(postgres, "t")
    largest = "SELECT max(count) FROM (SELECT count(*) FROM t GROUP BY xmin::text) batches"
    pipeline.set(copy={"batch_rows": 20}, changes={"batch_bytes": "1KB"})
    pipeline.sync()
    assert postgres.database.value(largest) == 20
    source.execute("UPDATE t SET note = repeat('x', 100)")
    pipeline.sync()
    assert 1 < postgres.database.value(largest) <= 11


def test_repair_rewrites_only_what_differs(pipeline, postgres):
    pipeline.sync()
    postgres.update("t", 2, v="spoilt")
    before = postgres.rows("t", "id", "xmin")
    pipeline.command("verify", "--repair")
    after = postgres.rows("t", "id", "xmin")
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]


def test_foreign_keys_are_switched_off_or_check_fails(new_pipeline, source, postgres):
    tables = """CREATE TABLE parent (id int PRIMARY KEY, name text UNIQUE);
                CREATE TABLE child (id int PRIMARY KEY,
                                    parent int REFERENCES parent ON DELETE CASCADE)"""
    postgres.database.execute(tables)
    source.execute(
        tables,
        "INSERT INTO parent SELECT i, i FROM generate_series(1, 50) i",
        "INSERT INTO child SELECT id, id FROM parent",
    )
    role, url = postgres.database.create_role()
    postgres.database.execute(f"GRANT ALL ON parent, child TO {role}")
    pipeline = new_pipeline(postgres, "child", "parent")
    pipeline.config["targets"]["main"] = url
    assert "foreign key" in pipeline.command("check", expect=1).complaint.lower()

    pipeline.config["targets"]["main"] = postgres.url
    pipeline.sync()
    source.execute("UPDATE parent SET name = 'new ' || name", "DELETE FROM parent WHERE id = 1")
    pipeline.sync()
    source.execute("TRUNCATE parent CASCADE")
    pipeline.sync()


def test_the_grants_of_plan_suffice(restricted, pipeline, source, postgres):
    pipeline.set(changes={"method": "bulk"})
    pipeline.sync()
    source.execute("TRUNCATE t", "INSERT INTO t VALUES (1), (2)")
    pipeline.sync()
    source.execute("UPDATE t SET n = 1", "DELETE FROM t WHERE id = 2")
    postgres.insert("t", id=7)
    pipeline.command("resync")
    pipeline.assert_equal()


def test_without_the_right_to_alter_the_entity_holds_and_prints_the_ddl(
    restricted, pipeline, source, postgres
):
    pipeline.sync()
    source.execute("ALTER TABLE t ADD c int DEFAULT 7", "INSERT INTO t VALUES (4, 40, 'd', 8)")
    held = pipeline.catch_up(expect=1)
    assert held.entity()["state"] == "hold"
    assert postgres.count("t") == 3
    with pipeline.running(active=0) as process:
        process.wait_for_log("ALTER TABLE")
        postgres.database.execute(*held.suggested_sql)
        pipeline.wait_until_equal()


def test_a_foreign_key_that_comes_later_does_not_cascade(pipeline, source, postgres):
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, n int, v text UNIQUE)")
    with pipeline.running():
        postgres.database.execute(
            """CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE);
               INSERT INTO child VALUES (1)"""
        )
        source.execute("UPDATE t SET n = 0")
        pipeline.wait_until_equal()
    assert postgres.count("child") == 1


def test_a_key_outside_the_target_s_encoding_heals_once_it_is_gone(new_pipeline, source, postgres):
    source.execute("CREATE TABLE t (id text PRIMARY KEY)")
    with Database(postgres.server, "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0") as latin:
        pipeline = new_pipeline(postgres, "t")
        pipeline.config["targets"]["main"] = latin.url
        pipeline.catch_up()
        source.execute("INSERT INTO t VALUES ('😀')")
        assert "row.refused" in pipeline.catch_up(expect=1).codes
        source.execute("UPDATE t SET id = 'é'")
        pipeline.catch_up()
        assert latin.values("TABLE t") == ["é"]


def test_a_name_whose_first_address_is_silent_is_reached_at_its_second(
    small_table, new_pipeline, postgres, tmp_path
):
    install.debian_packages("libnss-wrapper")
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 twice.test\n127.0.0.1 twice.test\n")
    pipeline = new_pipeline(postgres, "t")
    pipeline.env = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": str(hosts)}
    pipeline.set_target(url=postgres.url.replace("127.0.0.1", "twice.test"), connect_timeout="2s")
    first = ("127.0.0.2", postgres.server.port)
    # With its backlog full, a listener answers no further client.
    with socket.create_server(first, backlog=0), socket.create_connection(first):
        pipeline.command("check")
