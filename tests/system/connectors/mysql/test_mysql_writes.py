"""MariaDB and SingleStore: standard writes, bulk loads and their staging tables."""

import pytest

from harness.builtin_types import EVERY_TYPE
from harness.cases import Rehearsal, load_cases
from harness.database import change_url
from harness.load import create_busy_table
from harness.program import text_of
from harness.relay import Relay
from harness.targets.mysql import ROW_GRANTS

QUERY, EXECUTE_PREPARED = b"\x03", b"\x17"
FILE_REQUEST = b"\x01\xfb"  # The first packet of a reply, from its fourth byte.
BULK = {"copy": {"method": "bulk"}, "changes": {"method": "bulk"}}


@pytest.fixture
def pipeline(new_pipeline, source, mysql, relay):
    create_busy_table(source, "t", 100)
    made = new_pipeline(mysql, "t")
    made.set_target(url=relay.url)
    return made


def count(relay, words):
    return sum(command[:1] == QUERY and words in command for command in relay.commands())


def first_packet(payload):
    return len(payload).to_bytes(3, "little") + b"\x01" + payload


def update_all(pipeline):
    pipeline.source.execute("UPDATE t SET n = n + 1")
    return pipeline.sync()


def test_bulk_goes_straight_into_an_empty_table_and_stages_after_that(pipeline, mysql, relay):
    pipeline.set(**BULK)
    pipeline.sync()
    assert count(relay, b"LOAD DATA") > 0
    assert mysql.staging_tables() == []

    for _ in range(2):
        assert update_all(pipeline).warnings == []
    assert len(mysql.staging_tables()) == 1
    assert count(relay, b"VALUES (") == 0


def test_the_staging_table_goes_with_its_entity_or_by_drop(pipeline, source, mysql):
    create_busy_table(source, "u", 10)
    pipeline.config["entities"] = ["t", "u"]
    pipeline.set(**BULK)
    pipeline.sync()
    source.execute("UPDATE u SET n = 1")
    pipeline.sync()  # Only the first write of a transaction stages.
    update_all(pipeline)
    assert len(mysql.staging_tables()) == 2

    pipeline.config["entities"] = ["t"]
    update_all(pipeline)
    (remaining,) = mysql.staging_tables()
    assert remaining in " ".join(pipeline.command("drop")["removed"])
    assert mysql.staging_tables() == []
    pipeline.assert_equal()


def test_the_staging_table_follows_a_schema_change(pipeline, source, mysql):
    pipeline.set(**BULK)
    pipeline.sync()
    update_all(pipeline)
    source.execute("ALTER TABLE t ADD c int, ALTER n TYPE bigint", "UPDATE t SET c = 1, n = 1e10")
    pipeline.sync()
    assert update_all(pipeline).warnings == []
    assert len(mysql.staging_tables()) == 1


def test_the_staging_schema_is_rowtide_unless_it_is_named(small_table, new_pipeline, mariadb):
    pipeline = new_pipeline(mariadb, "t", defaults=BULK)
    pipeline.set_target(url=change_url(mariadb.url, query=""))
    pipeline.sync()
    update_all(pipeline)
    assert len(mariadb.tables("rowtide")) == 1
    pipeline.command("drop")
    assert mariadb.tables("rowtide") == []


def test_creating_the_staging_schema_can_be_switched_off(pipeline, mysql):
    pipeline.set(**BULK)
    pipeline.set_target(create_staging_schema=False)
    pipeline.sync()
    assert mysql.staging_schema in text_of(update_all(pipeline).warning("mysql.bulk_fallback"))
    assert (mysql.staging_schema,) not in mysql.query("SHOW DATABASES")

    mysql.execute(f"CREATE DATABASE {mysql.staging_schema}")
    assert update_all(pipeline).warnings == []
    assert len(mysql.staging_tables()) == 1


def refuse_loads(_request, reply):
    refusal = first_packet(b"\xff\x7c\x04#42000The used command is not allowed")
    return refusal if reply[3:5] == FILE_REQUEST else reply


def test_a_failed_load_falls_back_with_a_warning(pipeline, mysql):
    with Relay(mysql.url, refuse_loads) as refusing:
        pipeline.set(**BULK)
        pipeline.set_target(url=refusing.url)
        for result in (pipeline.sync(), update_all(pipeline)):
            assert "not allowed" in text_of(result.warning("mysql.bulk_fallback"))


def test_a_load_that_fails_within_a_transaction_falls_back(new_pipeline, source, singlestore):
    """A copy of a table with no key deletes its rows first."""
    source.execute("CREATE TABLE t AS SELECT 7 n FROM generate_series(1, 3)")
    with Relay(singlestore.url, refuse_loads) as refusing:
        pipeline = new_pipeline(singlestore, "t", defaults=BULK)
        pipeline.set_target(url=refusing.url)
        pipeline.copy().warning("mysql.bulk_fallback")
    assert singlestore.rows("t", "n") == [(7,)] * 3


def test_a_server_that_forbids_loads_gets_standard_writes(small_table, new_pipeline, mariadb):
    mariadb.execute("SET GLOBAL local_infile = OFF")
    try:
        new_pipeline(mariadb, "t", defaults=BULK).sync().warning("mysql.bulk_fallback")
    finally:
        mariadb.execute("SET GLOBAL local_infile = ON")


def test_auto_goes_by_the_size_of_the_batch_and_by_the_grants(pipeline, source, mysql, relay):
    pipeline.sync()
    update_all(pipeline)
    assert count(relay, b"LOAD DATA") == 0
    source.execute("INSERT INTO t SELECT i, 0 FROM generate_series(101, 3000) i")
    pipeline.sync()
    update_all(pipeline)
    assert len(mysql.staging_tables()) == 1

    _, url = mysql.create_user(f"{ROW_GRANTS} ON {mysql.name}.*")
    pipeline.set_target(url=url)
    assert "mysql.bulk_fallback" not in [each["code"] for each in update_all(pipeline).warnings]
    pipeline.set(**BULK)
    update_all(pipeline).warning("mysql.bulk_fallback")


def test_no_statement_has_more_rows_than_its_limit(pipeline, source, relay):
    pipeline.set(write_rows=30, delete_rows=20, load_rows=40, copy={"method": "bulk"})
    pipeline.sync()
    assert count(relay, b"LOAD DATA") == 3
    update_all(pipeline)
    assert count(relay, b"INSERT INTO") == 4
    source.execute("DELETE FROM t")
    pipeline.sync()
    assert count(relay, b"DELETE FROM") == 5


def test_prepared_statements_carry_every_type(tmp_path, source, mysql, relay):
    standard = {"method": "standard"}
    cases = [EVERY_TYPE, *(case for case in load_cases("rows") if case.name.startswith("key-"))]
    rehearsal = Rehearsal(tmp_path, source, mysql, cases, copy=standard, changes=standard)
    rehearsal.pipeline.set_target(url=relay.url, prepared_statements=True)
    assert not any(rehearsal.play("stopped").values()), rehearsal.faults
    assert any(command[:1] == EXECUTE_PREPARED for command in relay.commands())
    assert count(relay, b"INSERT INTO") == 0


@pytest.fixture
def private_file(tmp_path):
    file = tmp_path / "private.tsv"
    file.write_text("7777\t7777\tnot for the server\n")
    return file


def test_a_server_that_names_a_local_file_gets_only_the_stream(pipeline, mysql, private_file):
    named = []

    def name_the_file(_request, reply):
        if reply[3:5] != FILE_REQUEST:
            return reply
        named.append(reply)
        return first_packet(b"\xfb" + bytes(private_file))

    with Relay(mysql.url, name_the_file) as server:
        pipeline.set(**BULK)
        pipeline.set_target(url=server.url)
        pipeline.sync()
        assert named
        assert b"not for the server" not in server.sent


@pytest.mark.parametrize("statement", [b"SELECT", b"INSERT"])
def test_a_server_that_asks_for_a_file_out_of_turn_gets_none(
    pipeline, mysql, private_file, statement
):
    asked = []

    def ask_once(request, reply):
        if asked or statement not in request:
            return reply
        asked.append(request)
        return first_packet(b"\xfb" + bytes(private_file))

    with Relay(mysql.url, ask_once) as server:
        pipeline.set_target(url=server.url, query_timeout="5s")
        pipeline.catch_up(expect=None)
        assert asked
        assert b"not for the server" not in server.sent
        pipeline.sync()
