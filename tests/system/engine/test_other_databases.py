"""A URL that comes to lead to another database changes nothing until a person approves."""

from urllib.parse import urlsplit

import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.faults.proxy import Proxy
from harness.hub_pipeline import only
from harness.targets import MariadbTarget

WAITS = ["entity.needs_approval"]
TABLE = """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t SELECT i, '{}' FROM generate_series(1, {}) i"""
MASKED = {"table": "t", "where": "id <= 100", "columns": {"v": {"mask": {"fixed": "***"}}}}


@pytest.fixture(autouse=True)
def _production(source):
    source.execute(TABLE.format("real", 1000))


@pytest.fixture(params=["on the same server", "on another server"])
def staging(request, servers):
    server = (
        servers.source() if request.param == "on the same server" else servers.target("postgres")
    )
    with Database(server) as database:
        database.execute(TABLE.format("staged", 10))
        yield database


def swap(pipeline):
    config = pipeline.config
    config["source"], config["targets"]["main"] = config["targets"]["main"], config["source"]


@pytest.mark.parametrize("until", ["caught-up", "copied"])
def test_swapped_urls_touch_neither_side(new_pipeline, source, postgres, until):
    pipeline = new_pipeline(postgres, MASKED)
    pipeline.command("run", "--until", until)
    swap(pipeline)
    assert "swapped" in pipeline.command("check").warning("entity.needs_approval")["cause"]
    waiting = pipeline.command("run", "--until", until, expect=1)
    assert waiting.codes == WAITS
    assert "has 1000 rows: it would overwrite 100" in waiting.complaint
    assert source.value("SELECT count(*) FROM t WHERE v = 'real'") == 1000
    assert postgres.database.leftovers() == []

    swap(pipeline)
    source.execute("DELETE FROM t WHERE id = 1")
    mended = pipeline.command("run", "--until", until)
    if until == "caught-up":
        assert (mended.entity()["rows_copied"], postgres.count("t")) == (0, 99)
    assert pipeline.command("approve")["approved"] == []


@pytest.mark.parametrize("entity", ["t", "public.*"])
def test_a_staging_copy_replaces_the_target_only_after_approval(
    new_pipeline, postgres, staging, entity
):
    pipeline = new_pipeline(postgres, entity)
    pipeline.sync()
    pipeline.config["source"] = staging.url
    pipeline.source = staging
    assert "overwrite 10 and delete 990" in pipeline.catch_up(expect=1).complaint
    assert (postgres.count("t"), staging.leftovers()) == (1000, [])

    pipeline.command("approve")
    pipeline.assert_equal()
    staging.execute("UPDATE t SET v = 'later'")
    assert pipeline.sync().entity()["rows_copied"] == 0


def test_a_new_table_of_the_wrong_source_waits_too(new_pipeline, postgres, staging):
    pipeline = new_pipeline(postgres, "public.*")
    pipeline.sync()
    staging.execute("ALTER TABLE t RENAME TO u")
    pipeline.config["source"] = staging.url
    assert pipeline.catch_up(expect=1).entity("u")["reason"] == "approval"
    assert postgres.tables() == ["t"]


def test_a_table_that_another_source_filled_waits_after_a_drop(new_pipeline, postgres, staging):
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    pipeline.command("drop")
    pipeline.config["source"] = staging.url
    assert pipeline.catch_up(expect=1).codes == WAITS
    assert postgres.rows("t", "v") == [("real",)] * 1000


def test_another_name_for_the_same_servers_changes_nothing(
    new_pipeline, postgres, mongodb, mariadb
):
    pipeline = new_pipeline({"a": postgres, "b": mongodb, "c": mariadb}, "t")
    pipeline.sync()
    config = pipeline.config
    config["source"] = config["source"].replace("127.0.0.1", "localhost")
    for name in ("a", "b"):
        config["targets"][name] = config["targets"][name].replace("127.0.0.1", "localhost")
    assert [entity["rows_copied"] for entity in pipeline.sync()["entities"]] == [0, 0, 0]


def test_a_new_mariadb_with_only_the_schema_is_noticed_by_idle_entities_too(
    new_pipeline, source, mariadb
):
    source.execute("CREATE TABLE idle (id int PRIMARY KEY); INSERT INTO idle VALUES (1)")
    address = urlsplit(mariadb.url)
    with start("mariadb") as server, MariadbTarget(server) as new, Proxy(address.port) as proxy:
        pipeline = new_pipeline(mariadb, "t", "idle")
        pipeline.config["targets"]["main"] = change_url(mariadb.url, port=proxy.port)
        with pipeline.running(active=2) as process:
            name = address.path[1:]
            new.query(f"CREATE DATABASE {name}")
            new.query(f"USE {name}")
            for table in ("t", "idle"):
                new.query(mariadb.query(f"SHOW CREATE TABLE {table}")[0][1])
            new.query(f"SET PASSWORD = PASSWORD('{address.password}')")
            proxy.server_port = urlsplit(server.url).port
            proxy.cut()
            source.execute("UPDATE t SET v = 'later' WHERE id = 1")
            process.wait_for_log("The target is another database", times=2)
            assert new.count("idle") == 0

            assert len(pipeline.command("approve")["approved"]) == 2
            assert (new.count("t"), new.count("idle")) == (1000, 1)
            new.query(f"SET PASSWORD = PASSWORD('{urlsplit(server.url).password}')")


def test_a_mask_that_is_saved_while_paused_reaches_old_rows(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    pipeline.wait_until_equal()
    pipeline.post("pause")
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.local.config["entities"] = [{"table": "t", "columns": MASKED["columns"]}]
    pipeline.save()
    pipeline.post("start", only("t"), **{"from": "now"})
    pipeline.wait_for("t", state="active", rows_copied="1999")
    assert postgres.rows("t", "v") == [("***",)] * 999


def test_a_full_copy_on_a_hub_keeps_the_deletes_that_were_waiting(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    pipeline.wait_until_equal()
    pipeline.post("pause")
    source.execute("DELETE FROM t WHERE id > 1")
    postgres.insert("t", id=-1, v="theirs")
    pipeline.post("start", only("t"), **{"from": "full-copy"})
    pipeline.wait_until_active()
    assert pipeline.job("verify")["entities"][0]["extra"] == "1"
    assert postgres.rows("t", "id") == [(-1,), (1,)]
