"""Kafka Connect's REST routes, as scripts for Debezium use them."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from devtools.servers.debezium import postgres_connector
from harness.database import unique_name
from harness.hub import PASSWORD, Client, Hub
from harness.relay import Relay
from harness.waiting import eventually, wait_until

pytestmark = pytest.mark.usefixtures("small_table")


@pytest.fixture
def worker(tmp_path, kafka):
    """A client that signs in by Basic."""
    with Hub(tmp_path, "--kafka", kafka.address) as hub:
        client = Client(hub)
        client.http.auth = ("anyone", hub.admin.token)
        yield client


@pytest.fixture
def config(source):
    return postgres_connector(source.url, unique_name("c"))


def events(topics, config, count):
    records = topics.wait_for(f"{config['topic.prefix']}.public.t", count)
    return " ".join(f"{record.value['op']}{record.key['id']}" for record in records)


def message(worker, status, method, path, body=None):
    failure = worker.request(method, path, body, expect=status).json()
    assert failure["error_code"] == status
    return failure["message"]


def wait_for_states(worker, path, *wanted):
    def reached():
        status = worker.get(f"{path}/status")
        assert (status["connector"]["state"], *(t["state"] for t in status["tasks"])) == wanted
        return status

    return eventually(reached)


def test_a_connector_is_registered_inspected_paused_and_deleted(worker, config, source, topics):
    name = config["name"] = "orders.v1"
    path = f"/connectors/{name}"
    body = {"name": name, "config": config}
    info = worker.request("POST", "/connectors", body, expect=201).json()
    assert info["config"] == config | {"database.password": "********"}
    assert (info["tasks"], info["type"]) == ([{"connector": name, "task": 0}], "source")
    assert message(worker, 409, "POST", "/connectors", body) == f"Connector {name} already exists"
    assert events(topics, config, 3) == "r1 r2 r3"

    status = wait_for_states(worker, path, "RUNNING", "RUNNING")
    assert worker.get("/connectors") == [name]
    expanded = worker.get("/connectors", expand=["status", "info"])
    assert expanded == {name: {"status": status, "info": info}}
    assert worker.get(f"{path}/tasks")[0]["config"] == worker.get(f"{path}/config")
    assert worker.get(f"{path}/tasks/0/status") == status["tasks"][0]
    assert worker.get(f"{path}/topics") == {name: {"topics": [f"{config['slot.name']}.public.t"]}}
    by_password = Client(worker.hub)
    by_password.http.auth = ("admin", PASSWORD)
    assert by_password.get("/")["version"]

    worker.request("PUT", f"{path}/pause", expect=202)
    source.execute("INSERT INTO t VALUES (4)")
    source.wait_until_slot_passes_now()
    worker.hub.kill()
    worker.hub.start()
    wait_for_states(worker, path, "PAUSED", "PAUSED")
    assert events(topics, config, 3) == "r1 r2 r3"
    assert worker.get(f"{path}/offsets") == {"offsets": []}
    worker.request("PUT", f"{path}/resume", expect=202)
    assert events(topics, config, 4) == "r1 r2 r3 c4"
    wait_until(lambda: worker.get(f"{path}/offsets")["offsets"], "it has an offset")
    (stored,) = worker.get(f"{path}/offsets")["offsets"]
    assert 0 < stored["offset"]["lsn"] <= source.value("SELECT pg_current_wal_lsn() - '0/0'")

    worker.request("POST", f"{path}/restart", expect=204)
    worker.request("POST", f"{path}/tasks/0/restart", expect=204)
    assert worker.request("POST", f"{path}/restart?includeTasks=true", expect=202).json()["tasks"]
    assert "STOPPED" in message(worker, 400, "DELETE", f"{path}/offsets")
    worker.request("PUT", f"{path}/stop", expect=204)
    wait_for_states(worker, path, "STOPPED")
    assert "reset" in worker.delete(f"{path}/offsets")["message"]
    assert source.slots() == []
    worker.put(f"{path}/resume")
    assert events(topics, config, 8) == "r1 r2 r3 c4 r1 r2 r3 r4"

    worker.request("DELETE", path, expect=204)
    assert source.slots() == worker.get("/connectors") == []
    assert message(worker, 404, "GET", path) == f"Connector {name} not found"
    assert message(worker, 404, "GET", f"{path}/status") == f"No status found for connector {name}"
    assert config["database.password"] not in "".join(worker.hub.replies) + worker.hub.log


def test_a_configuration_is_validated_replaced_and_patched(worker, config, source, topics):
    path = f"/connectors/{config['name']}"
    plugin = worker.get("/connector-plugins")[0]["class"]
    validate = "/connector-plugins/PostgresConnector/config/validate"
    assert worker.put(validate, config)["error_count"] == 0
    for name, value in {"snapshot.mode": "sometimes", "database.password": "wrong"}.items():
        result = worker.put(validate, config | {name: value})
        assert (result["name"], result["error_count"]) == (plugin, 1)
        refused = message(worker, 400, "PUT", f"{path}/config", config | {name: value})
        assert refused.startswith("Connector configuration is invalid and contains the following 1")
    from_hub = config | {"database.password": "${env:HOME}"}
    assert "allowances" in message(worker, 400, "PUT", f"{path}/config", from_hub)
    assert source.leftovers() == worker.get("/connectors") == []

    config["column.mask.hash.SHA-256.with.salt.pepper"] = "public.t.v"
    shown = worker.request("PUT", f"{path}/config", config, expect=201).json()["config"]
    assert "pepper" not in str(shown)
    events(topics, config, 3)
    worker.request("PUT", f"{path}/config", shown | {"tombstones.on.delete": False}, expect=200)
    with Relay(source.url) as elsewhere:
        moved = {"database.port": elsewhere.port}
        assert "again" in message(worker, 400, "PATCH", f"{path}/config", moved)
        assert elsewhere.connections == 0
    patched = worker.patch(f"{path}/config", {"skipped.operations": "u", "plugin.name": None})
    assert "plugin.name" not in patched["config"]
    source.execute(
        "UPDATE t SET n = 0; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (4, 0, 'a')"
    )
    assert events(topics, config, 5) == "r1 r2 r3 d1 c4"
    records = topics.read(f"{config['name']}.public.t")
    assert records[0].value["after"]["v"] == records[4].value["after"]["v"] != "a"

    with psycopg.connect(source.server.url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {source.name} ALLOW_CONNECTIONS false")
        everyone = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(everyone, [source.name])
        try:
            assert wait_for_states(worker, path, "RUNNING", "FAILED")["tasks"][0]["trace"]
        finally:
            admin.execute(f"ALTER DATABASE {source.name} ALLOW_CONNECTIONS true")
    worker.request("POST", f"{path}/restart?onlyFailed=true", expect=202)
    wait_for_states(worker, path, "RUNNING", "RUNNING")


@pytest.mark.long
def test_a_stopped_connector_takes_over_from_debezium(worker, config, source, topics, debezium):
    name = config["name"]
    debezium.register(config)
    events(topics, config, 3)
    wait_until(lambda: debezium.offsets(name)["offsets"], "Debezium stores an offset")
    debezium.halt(name)
    source.execute("INSERT INTO t VALUES (4)")

    worker.post("/connectors", {"name": name, "config": config, "initial_state": "STOPPED"})
    offsets = debezium.offsets(name)
    worker.patch(f"/connectors/{name}/offsets", offsets)
    assert worker.get(f"/connectors/{name}/offsets") == offsets
    worker.put(f"/connectors/{name}/resume")
    assert events(topics, config, 4) == "r1 r2 r3 c4"
    worker.put(f"/connectors/{name}/stop")
    assert "first runs" in message(worker, 400, "PATCH", f"/connectors/{name}/offsets", offsets)


def register_stopped(worker, config):
    body = {"name": config["name"], "config": config, "initial_state": "STOPPED"}
    worker.post("/connectors", body)
    return f"/connectors/{config['name']}"


def offsets_of_another_reader(source, config):
    source.execute(f"CREATE PUBLICATION {config['publication.name']} FOR TABLE t")
    position = source.slot_position(source.create_slot(config["slot.name"]))
    offset = {"lsn": int(source.value("SELECT %s::pg_lsn - '0/0'", [position]))}
    return {"offsets": [{"partition": {"server": config["topic.prefix"]}, "offset": offset}]}


def test_a_connector_that_never_ran_leaves_the_slot_that_it_names(worker, config, source):
    offsets, slot = offsets_of_another_reader(source, config), config["slot.name"]
    before = source.leftovers(), source.slot_position(slot)
    path = register_stopped(worker, config)
    worker.patch(f"{path}/offsets", offsets)
    worker.delete(f"{path}/offsets")
    assert "already exists" in message(worker, 400, "PUT", f"{path}/resume")
    worker.delete(path)
    assert (source.leftovers(), source.slot_position(slot)) == before


def test_a_reset_that_fails_keeps_the_slot_and_the_place(worker, config, source, topics):
    offsets = offsets_of_another_reader(source, config)
    path = register_stopped(worker, config)
    worker.patch(f"{path}/offsets", offsets)
    worker.put(f"{path}/resume")
    source.execute("INSERT INTO t VALUES (4)")
    assert events(topics, config, 1) == "c4"
    wait_until(lambda: worker.get(f"{path}/offsets")["offsets"], "it has an offset")
    worker.put(f"{path}/stop")

    with closing(sqlite3.connect(worker.hub.state / "hub.db", isolation_level=None)) as store:
        store.execute(
            """CREATE TRIGGER full_disk BEFORE INSERT ON records WHEN new.collection = 'pipelines'
               BEGIN SELECT raise(ABORT, 'the disk is full'); END"""
        )
        assert "disk is full" in worker.request("DELETE", f"{path}/offsets").text
        store.execute("DROP TRIGGER full_disk")
    assert source.slots() == [config["slot.name"]]

    source.execute("INSERT INTO t VALUES (5)")
    worker.put(f"{path}/resume")
    assert events(topics, config, 2) == "c4 c5"


def test_a_mask_that_was_added_to_the_pipeline_is_not_lost(worker, config, topics):
    path, pipeline = register_stopped(worker, config), f"pipelines/{config['name']}"
    admin = worker.hub.admin
    document = admin.get(pipeline)["document"]
    document["entities"].append({"table": "public.t", "columns": {"v": {"mask": {"fixed": "*"}}}})
    admin.put(pipeline, {"document": document})

    assert "column v" in message(worker, 409, "PATCH", f"{path}/config", {"max.batch.size": "9"})
    worker.delete(f"{path}/offsets")
    worker.put(f"{path}/resume")
    records = topics.wait_for(f"{config['topic.prefix']}.public.t", 3)
    assert {record.value["after"]["v"] for record in records} == {"*"}
