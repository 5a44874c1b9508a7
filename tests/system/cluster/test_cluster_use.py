"""A cluster as its users meet it: any hub's API and console, and the move into one."""

import json

import pytest
from playwright.sync_api import expect

from devtools.servers.debezium import postgres_connector
from harness.browser import Console, chromium, row
from harness.cluster import hubs_of_lanes
from harness.database import change_url, unique_name
from harness.hub import Client, Hub
from harness.hub_pipeline import HubPipeline, only
from harness.load import create_busy_table
from harness.program import rowtide
from harness.receivers import WebhookReceiver
from harness.servers import loopback_port
from harness.topics import Topics
from harness.waiting import eventually, wait_until

TABLES = ["a", "b", "c", "d"]


@pytest.fixture
def pair(cluster, source, postgres, new_pipeline):
    """One pipeline on two hubs, worked through the one that does not lead it."""
    for table in TABLES:
        create_busy_table(source, table, 500)
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    local = new_pipeline(postgres, *TABLES)
    local.set_target(atomicity="table")
    pipeline = cluster.pipeline(local).run()
    assert len(hubs_of_lanes(cluster.settle(parts=5))) == 2
    (other,) = [hub for hub in hubs if hub is not cluster.lead_of(pipeline)]
    return cluster.pipeline(pipeline.local, other)


def test_a_lane_inherits_a_mask_from_one_on_another_hub(pair, source, postgres):
    masked = {"table": "a", "columns": {"n": {"mask": {"fixed": "***"}}}}
    pair.local.config["entities"][0] = masked
    pair.save()

    def are_masked(*tables):
        for table in tables:
            assert set(postgres.rows(table, "n")) == {("***",)}

    eventually(lambda: are_masked("a"))
    source.execute(*(f"ALTER TABLE {table} INHERIT a" for table in TABLES[1:]))
    eventually(lambda: are_masked(*TABLES))


def test_any_hub_steers_a_pipeline_whose_lanes_are_on_both(pair, cluster, source, postgres):
    placement = cluster.placement()
    pair.post("pause", only())
    assert len(pair.holds()) == len(TABLES)
    source.execute(*(f"UPDATE {table} SET n = 1" for table in TABLES))
    pair.wait_for("d", backlog="1")
    assert postgres.database.value("SELECT max(n) FROM a") == 0
    pair.post("start", only())
    pair.wait_until_equal(*TABLES)

    source.execute(*(f"ALTER TABLE {table} ADD extra int DEFAULT 7" for table in TABLES))
    pair.wait_until_equal(*TABLES)

    for table in TABLES:
        postgres.delete(table, 5)
    assert not pair.job("verify")["ok"]
    assert pair.job("repair")["ok"]
    assert cluster.settle(parts=5) == placement

    for table in TABLES:
        postgres.insert(table, id=-1, n=0)
    pair.post("resync", only())
    pair.wait_until_equal(*TABLES)

    assert pair.refused(404, "POST", "pause", only("none"))["code"] == "config.unknown_table"
    assert pair.post("queries", text="SELECT 1 + 1")["rows"] == [["2"]]
    actions = [entry["action"] for entry in pair.api.get("audit")["entries"]]
    assert actions.count("resync_entities") == 1

    pair.api.delete(pair.path)
    assert [hub.admin.get("pipelines")["pipelines"] for hub in cluster.hubs] == [[], []]
    assert not source.leftovers()
    assert not cluster.store.values("SELECT topic FROM rowtide.journals")


def test_rows_and_transactions_above_kafkas_limit_arrive(pair, source):
    noise = "SELECT string_agg(md5(i::text), '') FROM generate_series(1, 200000) i"
    source.execute(
        *(f"UPDATE {table} SET note = ({noise}) WHERE id = 1" for table in TABLES),
        "INSERT INTO a SELECT i, i, md5(i::text) FROM generate_series(1000, 60000) i",
    )
    pair.wait_until_equal(*TABLES)

    def is_trimmed():
        assert pair.get("status")["journal_bytes"] == "0"

    eventually(is_trimmed)


def test_sign_in_events_and_notifications_are_shared(pair, cluster, source, postgres):
    one, other = cluster.hubs
    session = Client(one).sign_in("admin")
    link = session.post("session/link")
    session.hub = other
    assert session.get("session")["user"] == "admin"
    assert Client(other).post("session/from-link", link)["user"] == "admin"

    with WebhookReceiver() as receiver:
        other.admin.post("channels", {"name": "hook", "type": "webhook", "url": receiver.url})
        assert [each["name"] for each in one.admin.get("channels")["channels"]] == ["hook"]
        pair.api.put("settings/alarms", {"settle_seconds": 0})
        query = {"pipeline": pair.local.name}
        with pair.api.request("GET", "events", params=query, stream=True) as events:
            source.execute("ALTER TABLE a ADD extra int")
            wanted = {b"event: entities", b"event: notification"}
            for line in events.iter_lines(chunk_size=1):
                wanted.discard(line)
                if not wanted:
                    break
        wait_until(lambda: receiver.bodies("/"), "the webhook is called")

        # The hub that sends them stops, and the other goes on from the same place.
        keeper, rest = sorted(
            cluster.hubs, key=lambda h: not cluster.overview()[h.url]["is_keeper"]
        )
        keeper.stop()
        cluster.settle(rest, parts=5)
        postgres.forbid_negative("b", "n")
        source.execute("UPDATE b SET n = -1 WHERE id = 1")
        wait_until(lambda: len(receiver.bodies("/")) > 1, "the webhook is called again")
        assert [body["kind"] for body in receiver.bodies("/")].count("schema_change") == 1
    assert f'pipeline="{pair.local.name}"' in rest.admin.request("GET", "/metrics").text


def test_a_debezium_connector_is_served_by_every_hub(cluster, source, small_table, kafka, topics):
    cluster.env = {"ROWTIDE_KAFKA": kafka.address}
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    config = postgres_connector(source.url, unique_name("c")) | {"name": "orders"}
    hubs[0].admin.post("/connectors", {"name": "orders", "config": config})
    topic = f"{config['topic.prefix']}.public.t"
    topics.wait_for(topic, 3)
    for hub in hubs:
        assert hub.admin.get("/connectors") == ["orders"]
        assert hub.admin.get("/connectors/orders/status")["connector"]["state"] == "RUNNING"
    cluster.settle(parts=2)
    source.execute("INSERT INTO t VALUES (4, 40, 'd')")
    wait_until(lambda: topics.wait_for(topic, 4)[-1].key == {"id": 4}, "the insert is sent")
    hubs[1].admin.delete("/connectors/orders")
    assert hubs[0].admin.get("/connectors") == []


def test_lanes_on_both_hubs_wait_for_approval_and_spare_foreign_rows(
    cluster, source, postgres, new_pipeline
):
    for table in TABLES:
        create_busy_table(source, table, 300)
        create_busy_table(postgres.database, table, 0)
        postgres.database.execute(f"INSERT INTO {table} VALUES (9000, 0, 'foreign')")
    cluster.add()
    cluster.add()
    cluster.settle()
    local = new_pipeline(postgres, *TABLES)
    local.set_target(atomicity="table")
    pipeline = cluster.pipeline(local).run()
    assert len(hubs_of_lanes(cluster.settle(parts=5))) == 2
    pipeline.local.config["entities"] = [{"table": table, "where": "id = 5"} for table in TABLES]
    pipeline.save()

    wait_until(lambda: pipeline.get("status")["needs_approval"] == len(TABLES), "all have asked")
    assert [postgres.count(table) for table in TABLES] == [301] * len(TABLES)
    assert pipeline.job("approve")["ok"]
    assert [sorted(postgres.rows(table, "id")) for table in TABLES] == [[(5,), (9000,)]] * len(
        TABLES
    )


def test_a_hub_that_lacks_a_variable_names_it_on_what_it_runs(
    cluster, source, postgres, new_pipeline
):
    """It always gets some entities. The pipeline's name decides whether it also gets the lead."""
    for table in TABLES:
        create_busy_table(source, table, 10)
    cluster.env = {"SHOP_TARGET": postgres.url}
    cluster.add().admin.put("settings/allowances", {"variables": ["SHOP_*"]})
    local = new_pipeline(postgres, *TABLES)
    local.set_target(url="${SHOP_TARGET}", atomicity="table")
    pipeline = cluster.pipeline(local).run()
    cluster.env = {}
    lacking = cluster.add()

    def names_it():
        status = pipeline.get("status")
        problems = [part["problem"] for part in (status, *status["entities"])]
        assert "SHOP_TARGET" in json.dumps(problems)

    eventually(names_it)
    lacking.stop()
    pipeline.wait_until_active()


def test_a_hub_stops_cleanly_before_it_has_been_given_shares(cluster, brokers):
    _, way = brokers
    sync_group_request = b"\x00\x0e\x00\x03"  # Kafka's API 14, in version 3.
    with way.withholding_all(sync_group_request) as asking:
        hub = cluster.add(can_be_cut_off=True)
        wait_until(asking.has_sprung, "the hub has joined the group, and asks for its shares")
        assert hub.stop().status == 0


def test_the_console_shows_what_each_hub_runs(pair, cluster):
    with chromium() as browser, Console(browser, pair.hub) as console:
        page = console.open("/settings/cluster")
        lead = cluster.lead_of(pair)
        expect(row(page, lead.url)).to_contain_text(f"{pair.local.name}Capture")
        expect(row(page, pair.hub.url)).to_contain_text("This one")
        console.inspect("cluster")
        lead.kill()
        expect(row(page, lead.url)).to_contain_text("Lost")
        expect(row(page, pair.hub.url)).to_contain_text("Capture4 entities")


def test_one_command_moves_a_hub_into_a_cluster_with_no_new_copy(
    tmp_path, cluster, source, postgres, new_pipeline
):
    for table in TABLES:
        create_busy_table(source, table, 500)
    local = new_pipeline(postgres, *TABLES, defaults={"on_bad_row": "quarantine"})
    with Hub(tmp_path, "--key-file", cluster.key_file) as alone:
        pipeline = HubPipeline(alone, local).run()
        postgres.forbid_negative("b", "n")
        pipeline.post("pause", only("a"))
        source.execute("UPDATE a SET n = 1234567891", "UPDATE b SET n = -1 WHERE id = 1")
        pipeline.wait_for("b", quarantined="1")
        source.wait_until_slot_passes_now()
        postgres.insert("c", id=-1, n=0)  # A resync would remove it.
        command = ["migrate", "--json", "--state", alone.state, *cluster.flags()]
        assert rowtide(*command, expect=1).codes == ["state.locked"]
        token = alone.admin.token
        alone.stop()
    source.execute("UPDATE d SET n = 2")

    assert rowtide(*command, expect=1).codes == ["vault.bad_key"]
    command += ["--key-file", cluster.key_file]
    assert rowtide(*command)["pipelines"] == [pipeline.local.name]
    stored = Topics(cluster.brokers).stored(f"rowtide-*.journal.{local.name}")
    assert len(stored) > 500 * len("1234567891")
    assert b"1234567891" not in stored
    assert rowtide(*command, expect=1).codes == ["state.moved"]
    assert rowtide("serve", "--json", "--listen", "0", "--state", alone.state, expect=1).codes == [
        "state.moved"
    ]

    hubs = [cluster.add(token=token), cluster.add()]
    pipeline = cluster.pipeline(pipeline.local)
    assert pipeline.holds() == {"public.a -> main": "paused"}
    pipeline.post("start", only("a"))
    pipeline.wait_until_equal("a", "d")
    pipeline.wait_for("b", quarantined="1")
    assert postgres.count("c") == 501
    assert not [hub for hub in hubs if "Copying" in hub.log]
    assert "put_pipeline" in [entry["action"] for entry in pipeline.api.get("audit")["entries"]]


def test_a_hub_that_cannot_join_says_why(tmp_path, cluster):
    cluster.add()

    def refusal(status, *flags):
        where = ["--json", "--listen", "0", "--state", tmp_path / "stray"]
        result = rowtide("serve", *where, *flags, expect=status)
        assert "s3cret" not in result.output
        return json.dumps(result.problems)

    key = ["--key-file", cluster.key_file]
    assert "--journal" in refusal(2, "--store", cluster.store.url)
    assert "postgres://" in refusal(2, *cluster.flags(store="mongodb://app:s3cret@127.0.0.1/x"))
    assert "vault.bad_key" in refusal(1, *cluster.flags())
    with loopback_port() as closed:
        store = change_url(cluster.store.url, port=closed, user="app", password="s3cret")
        assert "cluster.store_failed" in refusal(1, *cluster.flags(store=store), *key)
    journal = change_url(cluster.journal_url, user="rowtide", password="s3cret")
    assert "password" in refusal(1, *cluster.flags(journal=journal), *key)
    assert "/setup#" in rowtide("setup-link", "--store", cluster.store.url).output


@pytest.mark.long
@pytest.mark.parametrize("atomicity", ["table", "transaction"])
def test_hundreds_of_tables_and_a_full_journal(cluster, source, postgres, new_pipeline, atomicity):
    tables = [f"t{number}" for number in range(300)]
    source.execute(*(f"CREATE TABLE {table} (id int PRIMARY KEY, note text)" for table in tables))
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    local = new_pipeline(postgres, "public.*", journal={"max_size": "2MB"})
    local.set_target(atomicity=atomicity)
    pipeline = cluster.pipeline(local).run()
    source.execute(*(f"INSERT INTO {table} VALUES (0, 'first')" for table in tables))
    pipeline.wait_until_equal(*tables)

    stuck = tables[0]
    if atomicity == "table":  # Only then is some lane sure to run on another hub than the lead.
        lead = cluster.lead_of(pipeline)
        lane = next(part for (_, part), url in cluster.placement().items() if url != lead.url)
        stuck = lane.split()[0].removeprefix("public.")
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute(f"LOCK {stuck}")
        # One transaction would be let past the journal's limit.
        for first in range(1, 150_000, 5000):
            rows = f"generate_series({first}, {first + 4999})"
            source.execute(f"INSERT INTO {stuck} SELECT i, md5(i::text) FROM {rows} i")
        source.wait_until_slot_passes_now()
    pipeline.wait_until_equal(stuck)
    assert "".join(hub.log for hub in hubs).count("copied again (resync)") == 1
