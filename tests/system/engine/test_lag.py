"""Lag is the age of the oldest source commit that the target lacks, or unknown."""

import re
import time
from contextlib import contextmanager

import pytest
import requests

from harness.database import change_url
from harness.faults.consumer import ReplayedTopics
from harness.faults.proxy import Proxy
from harness.hub_pipeline import only
from harness.metrics import shown
from harness.servers import frozen, outage
from harness.waiting import PATIENCE, eventually

pytestmark = pytest.mark.usefixtures("small_table")


class Commit:
    """Runs a statement, and knows between which two moments it was committed."""

    def __init__(self, database, statement):
        self._earliest = time.time()
        database.execute(statement)
        self._latest = time.time()

    def wait_until_it_is_the_lag(self, read, least=2):
        """`read` gives seconds, or None."""

        def is_its_age():
            youngest = time.time() - self._latest
            lag = read()
            assert lag is not None
            assert max(least, youngest - 0.1) <= lag <= time.time() - self._earliest + 0.1

        eventually(is_its_age)


def lag_of(pipeline, table="t"):
    def read():
        milliseconds = pipeline.entity(table)["lag_ms"]
        return None if milliseconds is None else milliseconds / 1000

    return read


def wait_for_status(pipeline, **wanted):
    def reached():
        status = pipeline.get("status")
        assert {key: status[key] for key in wanted} == wanted, status

    eventually(reached)


@contextmanager
def locked(postgres):
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        yield


@contextmanager
def stopped(postgres):
    with outage(postgres.server):
        yield
    postgres.reconnect()


@contextmanager
def refusing(postgres):
    postgres.forbid_negative("t", "n")
    yield
    postgres.allow_negative("t")


@pytest.mark.parametrize("trouble", [locked, stopped, refusing])
def test_a_plain_run_shows_how_far_behind_its_target_is(source, postgres, new_pipeline, trouble):
    pipeline = new_pipeline(postgres, "t", retry={"wait": "200ms"})
    with pipeline.spawn("--metrics", "0") as process, requests.Session() as http:
        http.trust_env = False
        process.wait_for_log("is active")
        url = re.search(r"http://127\.0\.0\.1:\d+/metrics", process.log)[0]

        def wait_until(is_wanted):
            def holds():
                status = shown(http.get(url, timeout=PATIENCE).text)
                assert is_wanted(status), status

            eventually(holds)

        wait_until(lambda status: status == (0, True, False))
        with trouble(postgres):
            first = Commit(source, "UPDATE t SET n = -1 WHERE id = 1")
            wait_until(lambda status: (status.lag or 0) > 1)
            source.execute("UPDATE t SET n = 5 WHERE id = 2")
            first.wait_until_it_is_the_lag(lambda: shown(http.get(url, timeout=PATIENCE).text).lag)
            wait_until(lambda status: status.needs_attention and not status.is_active)
        wait_until(lambda status: status == (0, True, False))
        process.stop()
    pipeline.assert_equal()


def test_a_paused_entity_falls_behind_and_a_restart_does_not_forget_it(
    hub, on_hub, source, postgres
):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u").run()
    pipeline.post("pause", only("t"))
    pipeline.wait_for("t", reason="paused", lag_ms=0, changes_to_apply="0")
    first = Commit(source, "INSERT INTO t SELECT generate_series(4, 1003)")
    source.execute("INSERT INTO t SELECT generate_series(1004, 2003)")
    pipeline.wait_for("t", changes_to_apply="2000")
    first.wait_until_it_is_the_lag(lag_of(pipeline))

    hub.kill()
    hub.start()
    first.wait_until_it_is_the_lag(lag_of(pipeline))
    first.wait_until_it_is_the_lag(lambda: (pipeline.get("status")["lag_ms"] or 0) / 1000)
    first.wait_until_it_is_the_lag(
        lambda: shown(hub.admin.request("GET", "/metrics").text, table="public.t").lag
    )
    pipeline.wait_for("u", lag_ms=0)
    pipeline.post("start", only("t"))
    pipeline.wait_for("t", state="active", lag_ms=0, changes_to_apply="0")
    pipeline.local.assert_equal()


def test_a_restart_during_an_outage_of_the_target_keeps_the_lag(hub, on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    with stopped(postgres):
        commit = Commit(source, "UPDATE t SET n = 0")
        commit.wait_until_it_is_the_lag(lag_of(pipeline))
        hub.stop()
        hub.start()
        commit.wait_until_it_is_the_lag(lag_of(pipeline))
        pipeline.wait_for("t", state="error", attention="error")


def test_nothing_is_known_of_a_source_that_is_cut_off(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    with Proxy(source.server.port) as proxy:
        pipeline.local.config["source"] = change_url(source.url, port=proxy.port)
        pipeline.run().wait_for("t", lag_ms=0)
        assert pipeline.get("status")["slot_bytes"] is not None
        with proxy.stalled():
            source.execute("UPDATE t SET n = 0")
            wait_for_status(pipeline, lag_ms=None, slot_bytes=None, attention="error")
            pipeline.wait_for("t", lag_ms=None, state="error")
        wait_for_status(pipeline, lag_ms=0, health="active", attention=None)
        pipeline.local.assert_equal()


def test_a_stream_that_is_stuck_is_not_taken_for_a_quiet_one(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    pipeline.wait_for("t", lag_ms=0)
    sender = "SELECT active_pid FROM pg_replication_slots WHERE database = current_database()"
    with frozen(source.value(sender)):
        source.execute("UPDATE t SET n = 0")

        def is_behind():
            assert (lag_of(pipeline)() or 0) > 4

        eventually(is_behind)
    pipeline.wait_for("t", lag_ms=0, state="active")
    pipeline.local.assert_equal()


def test_a_frozen_target_stands_out(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
    pids = postgres.database.values(f"{others} AND application_name LIKE 'rowtide%%'")
    with frozen(postgres.server.pid, *pids):
        commit = Commit(source, "UPDATE t SET n = 0")
        entity = pipeline.wait_for("t", state="error")
        assert entity["problem"]["code"] == "target.silent"
        commit.wait_until_it_is_the_lag(lag_of(pipeline))
        wait_for_status(pipeline, health="error", attention="error")
    pipeline.wait_for("t", state="active", lag_ms=0, attention=None)
    pipeline.local.assert_equal()


@pytest.mark.long
@pytest.mark.parametrize("system", ["mariadb", "mongodb", "cassandra", "kafka"])
def test_a_frozen_server_of_any_kind_is_an_error(request, on_hub, source, system):
    is_kafka = system == "kafka"
    target = request.getfixturevalue("topics" if is_kafka else system)
    pipeline = on_hub(ReplayedTopics(target) if is_kafka else target, "t")
    if is_kafka:
        pipeline.local.set_target(**pipeline.local.targets["main"].settings)
    pipeline.run()
    with frozen(target.server.pid):
        commit = Commit(source, "UPDATE t SET n = 0")
        assert pipeline.wait_for("t", state="error")["lag_ms"] < 60_000
        commit.wait_until_it_is_the_lag(lag_of(pipeline))
    pipeline.wait_for("t", state="active", lag_ms=0, attention=None)


@pytest.mark.long
def test_writes_that_hang_on_a_server_that_answers_stand_out(on_hub, source, postgres):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t")
    pipeline = on_hub(postgres, "t", "u").run()
    pipeline.post("pause", only("u"))
    postgres.database.execute(
        """CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_sleep(100); RETURN new; END'""",
        *(
            f"""CREATE TRIGGER hang BEFORE INSERT OR UPDATE ON {table}
                  FOR EACH ROW EXECUTE FUNCTION hang();
                ALTER TABLE {table} ENABLE ALWAYS TRIGGER hang"""
            for table in ("t", "u")
        ),
    )
    source.execute("UPDATE t SET n = 0")
    pipeline.post("copy", only("u"))
    assert pipeline.wait_for("t", attention="behind")["lag_ms"] >= 30_000
    pipeline.wait_for("u", state="copying", attention="stalled", lag_ms=None)
    assert pipeline.get("status")["attention"] == "stalled"


def test_a_copy_says_which_transaction_it_waits_for(hub, on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u")
    pipeline.save()
    pipeline.post("start", only("u"))
    pipeline.wait_for("u", state="active")
    assert pipeline.entity("t")["lag_ms"] is None
    with source.connect(autocommit=False) as writer:
        pid = writer.execute("UPDATE t SET n = 0 RETURNING pg_backend_pid()").fetchone()[0]
        pipeline.post("start", only("t"))
        waiting = pipeline.wait_for("t", attention="waiting", lag_ms=None)
        assert str(pid) in waiting["warnings"][0]["cause"]
        wait_for_status(pipeline, attention="waiting", lag_ms=None)
        source.execute("SELECT pg_sleep(2)")
        assert hub.log.count("Waiting for transactions") == 1
    pipeline.wait_for("t", state="active", attention=None, warnings=[], lag_ms=0)
    pipeline.local.assert_equal()


def test_a_first_start_says_which_transaction_it_waits_for(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    with source.connect(autocommit=False) as writer:
        pid = writer.execute("UPDATE t SET n = 0 RETURNING pg_backend_pid()").fetchone()[0]
        pipeline.save(start=True)
        assert str(pid) in pipeline.wait_for("t", attention="waiting")["warnings"][0]["cause"]
    pipeline.wait_for("t", state="active", attention=None)


def test_a_paused_entity_that_has_missed_changes_has_no_lag_to_show(on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u").run()
    pipeline.post("pause", only("t"))
    pipeline.wait_for("t", reason="paused", lag_ms=0)
    source.drop_slots()

    def has_resynced():
        assert pipeline.entity("u")["resync_reason"]

    eventually(has_resynced)
    pipeline.wait_for("u", state="active", lag_ms=0)
    assert pipeline.entity("t")["lag_ms"] is None


@pytest.mark.parametrize(
    ("alteration", "words"),
    [
        ("DROP v", "Column v was dropped. The target's column v stays, and is no longer written."),
        ("RENAME v TO w", "Column v was renamed to w."),
        ("ADD w text", "Column w was added, as text."),
        ("ALTER n TYPE bigint", "Column n went from integer to bigint."),
    ],
)
def test_a_schema_change_is_named(hub, on_hub, source, postgres, alteration, words):
    pipeline = on_hub(postgres, "t", {"table": "u", "on_schema_change": "hold"})
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL)")
    pipeline.run()
    source.execute(f"ALTER TABLE t {alteration}; ALTER TABLE u {alteration}")
    assert words in pipeline.wait_for("u", attention="schema_change")["problem"]["cause"]

    def is_told():
        assert words in (pipeline.entity("t")["schema_change"] or "")
        told = hub.admin.get("notifications", kind="schema_change")["notifications"]
        assert any(words in one["problem"]["cause"] for one in told)

    eventually(is_told)
    assert re.search(f"public.t -> .*{re.escape(words)}", hub.log)
