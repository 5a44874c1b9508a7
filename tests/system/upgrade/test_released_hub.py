"""The state folder of the last release's hub opens whole, and goes on with no new copy."""

import shutil
from contextlib import ExitStack

import pytest

from devtools.servers.debezium import postgres_connector
from harness.database import unique_name
from harness.hub import Client, Hub
from harness.program import rowtide
from harness.released import PausedPipeline, assert_went_on, the_release
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")


@pytest.fixture
def old_hub(tmp_path, kafka):
    """Its next start is the program under test."""
    with ExitStack() as stack:
        with the_release():
            hub = stack.enter_context(Hub(tmp_path, "--kafka", kafka.address))
        yield hub


def test_its_users_and_pipelines_go_on(old_hub, new_pipeline, postgres, mariadb):
    paused = PausedPipeline(old_hub, new_pipeline({"main": postgres, "other": mariadb}))
    viewer, session = old_hub.client("viewer"), Client(old_hub).sign_in("admin")
    old_hub.kill()
    old_hub.start()

    assert old_hub.setup_link is None
    assert (viewer.get("session")["role"], session.get("session")["role"]) == ("viewer", "admin")
    Client(old_hub).sign_in("viewer")
    paused.assert_goes_on()


def test_its_backup_goes_on(old_hub, new_pipeline, postgres, tmp_path):
    paused = PausedPipeline(old_hub, new_pipeline(postgres))
    old_hub.stop()
    with the_release():
        rowtide("backup", tmp_path / "backup", "--state", old_hub.state)
    key = shutil.copy(old_hub.state / "hub.key", tmp_path)
    shutil.rmtree(old_hub.state)
    rowtide("restore", tmp_path / "backup", "--state", old_hub.state)
    shutil.copy(key, old_hub.state)
    old_hub.start()

    paused.api.refused(401, "GET", "session")
    paused.api = old_hub.set_up()
    paused.assert_goes_on()


def test_its_connector_goes_on(old_hub, source, topics):
    api, name = old_hub.admin, unique_name("c")
    config = postgres_connector(source.url, name) | {"column.mask.with.3.chars": "public.t.v"}
    path, topic = f"/connectors/{name}", f"{name}.public.t"
    api.put(f"{path}/config", config)
    topics.wait_for(topic, 3)
    wait_until(lambda: api.get(f"{path}/offsets")["offsets"], "it has an offset")
    api.put(f"{path}/pause")
    source.execute("INSERT INTO t VALUES (4, 0, 'secret')")
    source.wait_until_slot_passes_now()
    old_hub.kill()
    old_hub.start()

    api.put(f"{path}/resume")
    source.execute("INSERT INTO t VALUES (5, 0, 'secret')")
    events = [record.value for record in topics.wait_for(topic, 5)]
    assert [(each["op"], each["after"]["v"]) for each in events] == [(op, "***") for op in "rrrcc"]
    assert_went_on(*api.get(f"pipelines/{name}/status")["entities"])
    api.delete(path)
    assert source.slots() == []
