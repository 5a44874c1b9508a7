"""Starting, pausing, editing and mending the entities of a hub's pipeline."""

import pytest

from harness.hub_pipeline import only
from harness.load import create_busy_table
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("small_table")


def ids(target, table="t"):
    return [id_ for (id_,) in target.rows(table, "id")]


def plant(target, id_):
    target.database.execute(f"INSERT INTO t (id) VALUES ({id_})")


def test_each_way_to_start(hub, on_hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    pipeline.save()
    pipeline.post("start", {"from": "now"})
    pipeline.wait_until_active()
    source.execute("INSERT INTO t VALUES (4)")
    pipeline.wait_for("t", changes_applied="1")
    assert ids(postgres) == [4]

    plant(postgres, 90)
    pipeline.post("start", {"from": "full-copy", "speed": "faster"})
    pipeline.wait_for("t", state="active", rows_copied="4")
    assert ids(postgres) == [1, 2, 3, 4, 90]
    assert pipeline.get("entities/main/t")["entry"]["copy"] == {"readers": "4", "writers": "4"}

    emptying = {"from": "full-copy", "existing": "empty", "speed": "standard"}
    problem = pipeline.refused(409, "POST", "start", emptying)
    assert "public.t" in problem["cause"]
    confirmed = emptying | {"confirm_empty": True}
    hub.client("operator").refused(403, "POST", f"{pipeline.path}/start", confirmed)
    assert 90 in ids(postgres)
    pipeline.post("start", confirmed)
    pipeline.wait_for("t", state="active", rows_copied="8")
    pipeline.local.assert_equal()

    plant(postgres, 91)
    pipeline.post("pause")
    pipeline.post("start", speed="custom", custom={"writers": 1, "changes_method": "standard"})
    pipeline.wait_until_active()
    assert 91 in ids(postgres), "the order to empty it was carried out twice"
    assert pipeline.get("entities/main/t")["entry"]["changes"] == {"method": "standard"}
    pipeline.post("pause")
    pipeline.post("resync")
    pipeline.wait_until_equal()

    pipeline.refused(404, "POST", "pause", only("t", "absent"))
    pipeline.local.set_target(allow_emptying=False)
    pipeline.save()
    assert pipeline.refused(400, "POST", "start", confirmed)["code"] == "config.emptying_forbidden"


def test_a_pause_ends_a_copy_and_disturbs_no_other_entity(on_hub, source, postgres):
    create_busy_table(source, "big", 3000)
    pipeline = on_hub(postgres, "t").run()
    pipeline.post("entities/create-tables", entities=["big"])
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK big IN SHARE MODE")
        pipeline.post("entities", entities=["big"], start=True)
        assert pipeline.wait_for("big", state="copying")["copy"]["rows_expected"] == "3000"
        reader = source.value("SELECT active_pid FROM pg_replication_slots WHERE active")
        assert pipeline.post("pause", only("big"))["health"] == "active"
        source.execute("UPDATE big SET n = 1 WHERE id < 9", "DELETE FROM t WHERE id = 1")
        pipeline.wait_until_equal("t")
    assert postgres.count("big") == 0
    pipeline.post("start", only("big"))
    pipeline.wait_until_equal()
    assert source.value("SELECT active_pid FROM pg_replication_slots WHERE active") == reader


def test_a_copy_alone_leaves_nothing_on_the_source(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    pipeline.save()
    assert pipeline.job("copy")["entities"][0]["rows_copied"] == "3"
    pipeline.local.assert_equal()
    assert pipeline.holds() == {"public.t -> main": "copied"}
    assert pipeline.entity("t")["rows_copied"] == "3"
    assert pipeline.job("verify")["ok"]
    assert source.leftovers() == []

    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.refused(409, "POST", "copy", {"existing": "empty"})
    pipeline.job("copy", existing="empty", confirm_empty=True)
    assert ids(postgres) == [2, 3]
    source.execute("DELETE FROM t WHERE id = 2")
    pipeline.post("start")
    pipeline.wait_until_equal()
    assert pipeline.refused(409, "POST", "copy")["code"] == "entity.running"


def test_a_pipeline_that_does_not_follow_is_copied_once(on_hub, source, postgres):
    pipeline = on_hub(postgres, "public.*", follow=False)
    pipeline.save(start=True)
    pipeline.wait_for("t", reason="copied")
    pipeline.local.assert_equal()
    pipeline.save(start=True)
    assert (len(pipeline.get("jobs")["jobs"]), source.leftovers()) == (1, [])
    assert pipeline.refused(409, "POST", "start")["code"] == "pipeline.copy_only"


def test_one_entity_of_a_shared_entry_is_edited_or_removed(on_hub, source, postgres, mongodb):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    both = {"table": "t", "Document_Key.Prefix": "row", "on_bad_row": "quarantine"}
    pipeline = on_hub({"main": postgres, "docs": mongodb}, both, "u").run()
    assert pipeline.refused(409, "POST", "entities", {"entities": ["u"]})["code"] == "entity.exists"
    entry = pipeline.get("entities/main/t")["entry"]
    assert entry == {"table": "t", "on_bad_row": "quarantine", "target": "main"}
    pipeline.refused(422, "PUT", "entities/main/t", {"entry": entry | {"where": "absent > 1"}})
    pipeline.refused(400, "PUT", "entities/main/t", {"entry": entry | {"wher": "id > 1"}})
    pipeline.api.put(f"{pipeline.path}/entities/main/t", {"entry": entry | {"where": "id > 1"}})
    pipeline.wait_until_equal("t", targets=["main"], where="id > 1")
    assert pipeline.entity("t", "docs")["rows_copied"] == "3"
    assert pipeline.get("entities/docs/t")["entry"]["document_key"] == {"prefix": "row"}

    patch = only(target="main") | {"settings": {"where": None, "on_schema_change": "hold"}}
    pipeline.api.patch(f"{pipeline.path}/entities", patch)
    pipeline.wait_until_equal("t", targets=["main"])
    assert pipeline.get("entities/main/u")["entry"]["on_schema_change"] == "hold"

    pipeline.api.delete(f"{pipeline.path}/entities/docs/public.u")
    assert source.published_tables() == ["t", "u"]
    assert len(pipeline.post("entities/delete", only("u"))["entities"]) == 2
    assert (source.published_tables(), postgres.tables()) == (["t"], ["t", "u"])
    assert pipeline.post("entities/delete", only("t"))["entities"] == []
    assert source.published_tables() == []


def test_a_wildcard_passes_its_state_on_to_new_tables(on_hub, source, postgres):
    pipeline = on_hub(postgres, "public.*").run()
    source.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
    pipeline.wait_until_equal()
    pipeline.post("pause")
    source.execute("CREATE TABLE w (id int PRIMARY KEY)")

    def held():
        assert pipeline.holds() == {f"public.{table} -> main": "paused" for table in "tuw"}

    eventually(held)
    pipeline.post("start", speed="faster")
    pipeline.wait_until_active()
    assert postgres.tables() == ["t", "u", "w"]
    (entry,) = pipeline.get()["document"]["entities"]
    assert (entry["table"], entry["copy"]["readers"]) == ("public.*", "4")
    pipeline.api.delete(f"{pipeline.path}/entities/main/u")
    pipeline.api.put(f"{pipeline.path}/entities/main/w", {"entry": {"on_bad_row": "quarantine"}})
    pipeline.post("restart")
    pipeline.wait_until_active()
    assert (pipeline.holds(), source.published_tables()) == ({}, ["t", "w"])
    assert len(pipeline.get("status")["entities"]) == 2


def test_verify_repair_and_quarantine_by_job_and_by_command(on_hub, source, postgres):
    pipeline = on_hub(postgres, {"table": "t", "on_bad_row": "quarantine"}).run()
    local = pipeline.local
    plant(postgres, 90)
    result = pipeline.job("verify")
    (found,) = result["entities"]
    assert (result["ok"], found["extra"], found["samples"][0]["kind"]) == (False, "1", "extra")
    assert local.command("verify", expect=1)["running"]
    assert pipeline.job("repair")["entities"][0]["repaired"] == "1"
    plant(postgres, 91)
    local.command("resync")
    local.assert_equal()

    postgres.database.execute("ALTER TABLE t ADD CONSTRAINT small CHECK (n < 100)")
    source.execute("UPDATE t SET n = 100 * id")
    pipeline.wait_for("t", quarantined="3")
    page = pipeline.get("quarantine", table="t", offset=2)
    assert (page["total"], [row["key"] for row in page["rows"]]) == (3, ["id=3"])
    assert len(local.quarantined()) == 3
    postgres.database.execute("ALTER TABLE t DROP CONSTRAINT small, ADD CHECK (n < 300)")
    retry = pipeline.post("quarantine/retry")
    assert pipeline.get(f"jobs/{retry['id']}", wait=True)["state"] == "failed"
    pipeline.wait_for("t", quarantined="1")

    pipeline.post("pause")
    assert pipeline.entity("t")["quarantined"] == "1"
    assert local.command("resync", expect=1).codes == ["entity.on_hold"]
    assert local.command("verify", expect=1).entity()["different"] == 1
    local.command("quarantine discard")
    assert (pipeline.entity("t")["quarantined"], pipeline.get("quarantine")["total"]) == ("0", 0)
    assert pipeline.get("jobs")["jobs"][0]["kind"] == "discard"
    assert pipeline.job("quarantine/retry")["ok"]


def test_a_job_ends_when_it_is_cancelled_or_its_entity_is_paused(on_hub, postgres):
    pipeline = on_hub(postgres, "t").run()
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        job = pipeline.post("verify")
        assert pipeline.refused(409, "POST", "repair")["code"] == "job.busy"
        assert pipeline.post(f"jobs/{job['id']}/cancel")["state"] == "cancelled"
        job = pipeline.post("verify")
        pipeline.post("pause")
        assert pipeline.get(f"jobs/{job['id']}")["state"] == "cancelled"


def test_the_commands(on_hub, source, postgres, tmp_path):
    pipeline = on_hub(postgres, "t")
    name, command = pipeline.local.name, pipeline.command
    file = tmp_path / f"{name}.yaml"
    text = f"source: ${{FROM}}\r\ntargets:\r\n  main: {postgres.url}\r\nentities: [t]\r\n"
    file.write_text(text, "utf-8-sig")
    assert "${FROM}" in command("apply", file, expect=2).stderr
    assert "hold (new)" in command("apply", file, "--no-start", env={"FROM": source.url}).stdout
    assert "hold (copied), 3 rows copied" in command("start", name, "--copy-only").stdout
    command("start", file, "t")
    pipeline.wait_until_active()
    assert command("status").stdout.startswith(f"{name}: active, 1 active")
    assert command("pause", name, "--target", "main", "--json").entity()["reason"] == "paused"
    assert "--confirm-empty" in command("start", name, "--existing", "empty", expect=1).stderr

    # An export goes back as it is, changes nothing, and leaves what is paused paused.
    exported = command("export", name).stdout
    file.write_text(exported)
    command("apply", file)
    assert (pipeline.get()["revision"], command("export", name).stdout) == (1, exported)
    assert command("status", name, "--json").entity()["reason"] == "paused"

    assert command("status", "absent", "--json", expect=1).codes == ["pipeline.not_found"]
    assert "ROWTIDE_TOKEN" in command("status", env={"ROWTIDE_TOKEN": ""}, expect=2).stderr
    pipeline.hub.stop()
    assert command("status", "--json", expect=1).codes == ["hub.unreachable"]
