"""What jobs say about how they went, and that a hub keeps them."""

import pytest

from harness.hub_pipeline import only
from harness.relay import Relay
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")


def test_a_wait_ends_once_the_target_has_all_and_keeps_no_job_out(on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u")
    pipeline.local.set_target(atomicity="table")
    pipeline.run()
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        source.execute("INSERT INTO t VALUES (4, 40, 'd')")
        waits = [pipeline.post("wait")["id"] for _ in range(5)]
        assert pipeline.job("verify", only("u"))["ok"]
        assert {pipeline.get(f"jobs/{job}")["state"] for job in waits} == {"running"}
    assert pipeline.get(f"jobs/{waits[0]}", wait=True)["result"]["ok"]
    assert postgres.count("t") == 4

    pipeline.post("pause", only("u"))
    result = pipeline.get(f"jobs/{pipeline.post('wait')['id']}", wait=True)["result"]
    assert (result["ok"], result["entities"][1]["problem"]["code"]) == (False, "entity.on_hold")
    assert pipeline.job("wait", only("t"))["ok"]


def ended(pipeline, path, body=None):
    return pipeline.get(f"jobs/{pipeline.post(path, body)['id']}", wait=True)


def told(pipeline):
    found = pipeline.api.get("notifications", pipeline=pipeline.local.name)["notifications"]
    return [(each["problem"]["code"], each["entities"]) for each in found]


def latest_comparison(pipeline, table):
    jobs = pipeline.get("jobs", table=f"public.{table}")["jobs"]
    job = next(each for each in jobs if each["kind"] in ("verify", "repair"))
    outcomes = pipeline.get(f"jobs/{job['id']}")["result"]["entities"]
    return next(each for each in outcomes if each["table"] == f"public.{table}")


def test_a_copy_that_meets_a_refused_row_fails_for_all_to_see(on_hub, hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n < 25), v text)")
    pipeline = on_hub(postgres, "t", "u")
    pipeline.save()
    job = ended(pipeline, "copy")
    assert (job["state"], job["ok"]) == ("failed", False)
    assert "id=3" in job["problems"][0]["summary"]
    assert told(pipeline) == [("job.failed", ["public.t -> main"])]

    def shows_the_failure():
        assert pipeline.wait_for("t", state="error")["problem"]["code"] == "copy.failed"
        assert (pipeline.get("status")["health"], pipeline.entity("u")["reason"]) == (
            "error",
            "copied",
        )

    shows_the_failure()
    hub.kill()
    hub.start()
    shows_the_failure()
    source.execute("UPDATE t SET n = 1")
    assert pipeline.job("copy", only("t"))["ok"]
    pipeline.wait_for("t", state="hold", reason="copied", problem=None)


def test_a_retry_whose_rows_are_refused_again_fails(on_hub, hub, source, postgres):
    hub.admin.put("settings/alarms", {"settle_seconds": 600})
    pipeline = on_hub(postgres, {"table": "t", "on_bad_row": "quarantine"}).run()
    postgres.database.execute("ALTER TABLE t ADD CHECK (n < 100)")
    source.execute("UPDATE t SET n = 100")
    pipeline.wait_for("t", quarantined="3")
    job = ended(pipeline, "quarantine/retry")
    assert (job["state"], job["problems"][0]["code"]) == ("failed", "quarantine.refused_again")
    assert "3 rows of public.t" in job["problems"][0]["summary"]
    assert told(pipeline) == [("job.failed", ["public.t -> main"])]


def test_jobs_and_history_outlast_a_kill_but_not_their_pipeline(on_hub, hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u").run()
    postgres.delete("t", 1)
    verified = ended(pipeline, "verify", only("t"))
    for _ in range(52):
        pipeline.job("quarantine/discard", only("u"))
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK u")
        running = pipeline.post("verify", only("u"))
        wait_until(lambda: len(pipeline.get("history")["samples"]) > 3, "samples were saved")
        first = pipeline.get("history")["samples"][0]
        hub.kill()
    hub.start()
    jobs = pipeline.get("jobs")["jobs"]
    assert (jobs[0]["id"], jobs[0]["state"], len(jobs)) == (running["id"], "interrupted", 51)
    assert pipeline.get(f"jobs/{verified['id']}") == verified
    assert pipeline.get("history")["samples"][0] == first
    week = pipeline.get("history", span="week")
    assert (week["interval_seconds"], len(week["samples"]) in (1, 2)) == (1800, True)

    postgres.database.execute("ALTER TABLE t ADD CHECK (n > 10)")
    assert ended(pipeline, "repair", only("t"))["state"] == "failed"
    assert told(pipeline)
    pipeline.api.delete(pipeline.path)
    postgres.database.execute("DROP TABLE t, u")
    pipeline.save()
    for _ in range(2):
        assert (pipeline.get("jobs")["jobs"], told(pipeline)) == ([], [])
        assert first["time"] not in [each["time"] for each in pipeline.get("history")["samples"]]
        hub.stop()
        hub.start()
    former = {each["pipeline"] for each in hub.admin.get("notifications")["notifications"]}
    assert former == {f"{pipeline.local.name} (deleted)"}


def test_a_comparison_is_outdated_by_what_rewrites_its_table(on_hub, hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u").run()
    edited = {"entry": {"table": "t", "where": "id > 0"}}
    for rewrite in [
        lambda: pipeline.post("resync", only("t")),
        lambda: source.execute("ALTER TABLE t ADD w int; UPDATE t SET w = 1"),
        lambda: pipeline.api.put(f"{pipeline.path}/entities/main/t", edited),
    ]:
        assert pipeline.job("verify")["ok"]
        assert "outdated" not in latest_comparison(pipeline, "t")
        rewrite()
        wait_until(lambda: latest_comparison(pipeline, "t").get("outdated"), "it is outdated")
        assert pipeline.job("wait")["ok"]
    pipeline.post("pause", only("u"))
    hub.kill()
    hub.start()
    assert latest_comparison(pipeline, "t")["outdated"]
    assert "outdated" not in latest_comparison(pipeline, "u")


def test_each_hold_is_told_and_a_recovery_says_what_recovered(on_hub, hub, source, postgres):
    hub.admin.put("settings/alarms", {"settle_seconds": 600})
    entry = {"table": "t", "on_schema_change": "hold"}
    pipeline = on_hub(postgres, entry).run()

    def newest(kind):
        found = hub.admin.get("notifications", kind=kind)["notifications"]
        return " ".join(found[0]["problem"].values()) if found else ""

    for column in ("first_extra", "second_extra"):
        source.execute(f"ALTER TABLE t ADD {column} int; UPDATE t SET {column} = 1")
        wait_until(lambda name=column: name in newest("schema_change"), "the hold is told")
        pipeline.local.command("resync")
    hub.admin.put("settings/alarms", {"settle_seconds": 1})
    wait_until(lambda: "public.t is replicating again" in newest("recovery"), "it has recovered")


def test_a_schedule_that_cannot_run_is_refused_or_marked(on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u")
    pipeline.save()
    pipeline.post("start", only("t"))
    copy = {"run": "copy", "cron": "0 3 29 2 *"}
    for wrong, code in [
        ({}, "config.copy_of_running_entity"),
        ({"tables": ["absent"], "paused": True}, "config.unknown_table"),
    ]:
        assert pipeline.refused(400, "PUT", "schedules/load", copy | wrong)["code"] == code

    load = copy | {"tables": ["u"]}
    path = f"{pipeline.path}/schedules/load"
    assert pipeline.api.put(path, load)["problem"] is None
    refusal = pipeline.refused(400, "DELETE", "entities/main/u")
    assert refusal["code"] == "config.schedule_needs_table"
    pipeline.post("start", only("u"))
    paused = pipeline.api.put(path, load | {"paused": True})
    assert paused["problem"]["code"] == "config.copy_of_running_entity"
    pipeline.api.delete(f"{pipeline.path}/entities/main/u")
    assert pipeline.get("schedules")["schedules"][0]["problem"]["code"] == "config.unknown_table"
    assert pipeline.refused(400, "PUT", "schedules/load", load)["code"] == "config.unknown_table"


def test_a_forced_delete_names_what_it_leaves(on_hub, source, mariadb):
    pipeline = on_hub(mariadb, "t")
    with Relay(source.url) as to_source, Relay(mariadb.url) as to_target:
        pipeline.local.config["source"] = to_source.url
        pipeline.local.set_target(url=to_target.url, staging_schema=mariadb.staging_schema)
        pipeline.run()
    pipeline.refused(422, "DELETE", "")
    slot, publication, staging = pipeline.api.delete(pipeline.path, force=True)["left"]
    assert staging.startswith(f"on main, staging table {mariadb.staging_schema}.stage_")
    mariadb.execute(staging.partition("Run: ")[2])

    ours = f"SELECT count(*) FROM pg_replication_slots WHERE slot_name = '{pipeline.local.slot}'"
    wait_until(lambda: source.value(ours + " AND NOT active") == 1, "the slot is free")
    for line in (slot, publication):
        source.execute(line.partition("run: ")[2])
    assert (source.value(ours), source.value("SELECT count(*) FROM pg_publication")) == (0, 0)
