"""`list`, `drop NAME` and `delete`, and the slots that a pipeline can leave behind."""

import shlex
from urllib.parse import urlsplit

import pytest

from harness.program import rowtide
from harness.relay import Relay
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("small_table")


def listed(state, env=None):
    return {p["name"]: p for p in rowtide("list", "--state", state, "--json", env=env)["pipelines"]}


def test_a_renamed_files_slot_is_shown_and_can_be_dropped_by_name(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    del pipeline.config["name"]
    pipeline.sync()
    old = pipeline.name
    pipeline.file = pipeline.file.rename(pipeline.file.with_stem(f"{old}_new"))

    warning = eventually(lambda: pipeline.command("check").warning("source.orphaned_slot"))
    assert pipeline.slot in warning["summary"]
    assert f"`name: {old}`" in warning["fix"]
    assert "source.orphaned_slot" in pipeline.catch_up().stderr
    entry = listed(pipeline.state)[old]
    assert (entry["running"], entry["slot"]["name"]) == (False, pipeline.slot)
    assert entry["slot"]["bytes"] > 0
    assert [w["code"] for w in entry["warnings"]] == ["source.orphaned_slot"]

    password = urlsplit(source.url).password
    assert password not in rowtide("list", "--state", pipeline.state).output
    files = [path for path in pipeline.state.rglob("*") if path.is_file()]
    assert [path for path in files if password.encode() in path.read_bytes()] == []

    rowtide(*shlex.split(warning["fix"].partition("run: rowtide ")[2]))
    assert source.slots() == source.publications() == [f"{pipeline.slot}_new"]
    assert list(listed(pipeline.state)) == [f"{old}_new"]
    assert rowtide("drop", old, "--state", pipeline.state, "--json", expect=1).codes == [
        "state.missing"
    ]


def test_no_other_pipelines_slot_is_offered_for_dropping(source, postgres, new_pipeline):
    other = new_pipeline(postgres, {"table": "t", "to": "u"})
    pipeline = new_pipeline(postgres, "t")
    source.create_slot()
    with other.running():
        assert other.slot not in pipeline.text("check").stdout
        assert listed(other.state)[other.name]["slot"]["in_use"] is True
        assert rowtide("drop", other.name, "--state", other.state, "--json", expect=1).codes == [
            "state.locked"
        ]
    for state in (pipeline.state, other.state):
        pipeline.state = state
        warning = eventually(lambda: pipeline.command("check").warning("source.idle_slot"))
        assert other.slot in warning["summary"]
        assert "drop" not in warning["fix"]


def test_a_name_with_the_same_slot_cannot_drop_it(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running():
        pipeline.config["name"] = pipeline.name.upper()
        checked = pipeline.command("check", expect=1)
        assert checked.codes == ["postgres.slot_exists"]
        assert "drop" not in checked.complaint
    eventually(lambda: pipeline.command("check", expect=1).warning("source.orphaned_slot"))
    assert pipeline.command("drop", expect=1).codes == ["state.others_slot"]
    assert source.slots() == [pipeline.slot]


def test_a_variables_value_is_not_kept(source, postgres, new_pipeline):
    pipeline = new_pipeline(postgres, "t")
    pipeline.config["source"] = "${SHOP_URL}"
    pipeline.env = {"SHOP_URL": source.url}
    pipeline.sync()
    pipeline.file.unlink()
    slot = listed(pipeline.state)[pipeline.name]["slot"]
    assert (slot["name"], slot["bytes"]) == (pipeline.slot, None)
    drop = ["drop", pipeline.name, "--state", pipeline.state]
    assert "SHOP_URL" in rowtide(*drop, expect=2).stderr
    rowtide(*drop, env=pipeline.env)
    assert source.slots() == []


def test_delete_removes_a_hubs_pipeline(source, postgres, hub, on_hub):
    pipeline = on_hub(postgres, "t").run()
    name = pipeline.local.name
    assert listed(hub.state)[name]["slot"]["name"] == pipeline.local.slot
    assert "rowtide delete" in rowtide("drop", name, "--state", hub.state, expect=1).stderr
    assert pipeline.local.slot in pipeline.command("delete", name).stdout
    assert (source.slots(), listed(hub.state), postgres.count("t")) == ([], {}, 3)
    assert "pipeline.not_found" in pipeline.command("delete", name, expect=1).stderr


def test_a_forced_delete_names_what_it_leaves(source, postgres, on_hub):
    pipeline = on_hub(postgres, "t")
    with Relay(source.url) as relay:
        pipeline.local.config["source"] = relay.url
        pipeline.run()
    pipeline.command("delete", pipeline.local.name, expect=1)
    text = pipeline.command("delete", pipeline.local.name, "--force").stdout
    assert f"pg_drop_replication_slot('{pipeline.local.slot}')" in text
    assert source.slots() == [pipeline.local.slot]
