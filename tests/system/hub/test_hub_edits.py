"""An edit replaces only what its author has read, and says beforehand what it will do."""

import pytest

from harness.database import Database
from harness.hub import PASSWORD
from harness.hub_pipeline import only
from harness.targets.postgres import PostgresTarget
from harness.waiting import eventually, wait_until

MASKED = {"table": "t", "columns": {"v": {"mask": {"fixed": "***"}}, "n": {"skip": True}}}


def foreseen(preview):
    """The summaries of the warnings, by their codes."""
    return {
        warning["code"]: warning["summary"]
        for entity in preview["entities"]
        for warning in entity["warnings"]
    }


@pytest.mark.usefixtures("small_table")
def test_every_change_of_a_pipeline_refuses_a_revision_that_has_passed(on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    nightly = {"run": "verify", "cron": "0 3 * * *"}
    pipeline = on_hub(postgres, "t", schedules={"nightly": nightly})
    read = pipeline.save()["revision"]
    assert pipeline.get("entities/main/t")["revision"] == read
    assert pipeline.get("schedules")["revision"] == read
    saved = pipeline.api.put(
        f"{pipeline.path}/entities/main/t", {"entry": MASKED}, params={"revision": read}
    )
    assert saved["revision"] > read

    file = {"document": pipeline.local.config}
    for request in [
        ("PUT", "", file),
        ("POST", "preview", file),
        ("PUT", "entities/main/t", {"entry": {}}),
        ("DELETE", "entities/main/t"),
        ("PATCH", "entities", {"settings": {"columns": None}}),
        ("POST", "entities", {"entities": ["u"]}),
        ("POST", "entities/delete", only("t")),
        ("POST", "start", {"speed": "faster"}),
        ("POST", "copy"),
        ("POST", "resync"),
        ("PUT", "schedules/nightly", nightly | {"paused": True}),
        ("DELETE", "schedules/nightly"),
    ]:
        problem = pipeline.refused(409, *request, params={"revision": read})
        assert problem["code"] == "pipeline.changed", request
    assert pipeline.get("jobs")["jobs"] == []


def test_users_channels_and_settings_refuse_a_revision_that_has_passed(hub):
    admin = hub.admin
    user = admin.post("users", {"name": "ada", "role": "viewer", "password": PASSWORD})
    channel = admin.post("channels", {"name": "ops", "type": "webhook", "url": hub.url})
    alarms, allowances = admin.get("settings/alarms"), admin.get("settings/allowances")
    for method, path, read, first, second in [
        ("PATCH", "users/ada", user, {"role": "editor"}, {"role": "operator"}),
        ("PATCH", "channels/ops", channel, {"kinds": ["lag"]}, {"kinds": []}),
        ("PUT", "settings/alarms", alarms, {"lag_seconds": 7}, alarms),
        ("PUT", "settings/allowances", allowances, {"programs": True}, allowances),
    ]:
        as_read = {"revision": read["revision"]}
        saved = admin.call(method, path, first, params=as_read)
        assert admin.refused(409, method, path, second, params=as_read)["code"].endswith(".changed")
        # The refusal changed nothing, and a client that names no revision is not checked.
        admin.call(method, path, first, params={"revision": saved["revision"]})
        assert admin.call(method, path, second).items() >= second.items()


@pytest.mark.usefixtures("small_table")
def test_whatever_would_unmask_a_column_is_told_first(on_hub, postgres, mongodb):
    pipeline = on_hub(postgres, "public.*", MASKED | {"target": "main"})
    saved = pipeline.save()
    config = pipeline.local.config

    def of_entry(**columns):
        entry = {"table": "t", "columns": columns}
        return foreseen(pipeline.post("entities/preview", entities=[entry])).get("entity.unmasks")

    assert of_entry() == "The real values of n, v in public.t will be sent to main."
    assert "values of n in" in of_entry(v={"skip": True})
    assert of_entry(V={"mask": {"truncate": 1}}, n={"mask": {"fixed": "0"}}) is None

    # The wildcard takes the table, on its own target or on a new one.
    bare = config | {"entities": ["public.*"]}
    wider = config | {"targets": config["targets"] | {"docs": mongodb.url}}
    for document, target in [(bare, "main"), (wider, "docs")]:
        told = foreseen(pipeline.post("preview", document=document))
        assert told["entity.unmasks"].endswith(f"will be sent to {target}.")
    assert pipeline.post("preview", document=config) == {"entities": [], "problems": []}
    assert pipeline.get() == saved

    pipeline.api.put(pipeline.path, {"document": wider})
    assert "entity.unmasks" in foreseen(pipeline.post("start/preview", only(target="docs")))
    assert "entity.unmasks" not in foreseen(pipeline.post("start/preview", only(target="main")))

    config["entities"] = ["public.*"]
    applied = pipeline.command(*pipeline.local.arguments("apply", "--no-start"))
    assert "The real values of n, v in public.t will be sent to main." in applied.stderr


@pytest.mark.usefixtures("small_table")
def test_previews_tell_of_the_edit_and_not_of_a_first_start(on_hub, servers, postgres):
    postgres.database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (99)"
    )
    pipeline = on_hub(postgres, "t")
    pipeline.save()

    def of_entry(**entry):
        return foreseen(pipeline.post("entities/preview", entities=[{"table": "t"} | entry]))

    def of_start(**options):
        return foreseen(pipeline.post("start/preview", options))

    assert "entity.target_has_rows" in of_entry()
    assert "entity.target_has_rows" in of_start()
    assert "entity.target_has_rows" in of_start(**{"from": "now"})
    assert "entity.will_delete" in of_start(**{"from": "full-copy", "existing": "empty"})
    assert pipeline.holds() == {"public.t -> main": "new"}

    pipeline.post("start")
    pipeline.wait_until_active()
    assert of_entry(on_bad_row="quarantine") == {}
    assert set(of_entry(columns={"v": {"mask": {"fixed": "***"}}})) == {"entity.will_copy"}
    assert "entity.will_delete" in of_entry(where="id > 1")
    pipeline.post("pause")
    assert of_start() == {}
    assert "entity.will_copy" in of_start(**{"from": "full-copy"})
    assert "entity.will_delete" in of_entry(where="id > 1")
    assert of_start(**{"from": "now"}) == {}
    masked = {"columns": {"v": {"mask": {"fixed": "***"}}}}
    pipeline.api.put(f"{pipeline.path}/entities/main/t", {"entry": masked})
    assert "entity.will_copy" in of_start(**{"from": "now"})

    with PostgresTarget(servers.target("postgres")) as other:
        moved = pipeline.local.config | {"targets": {"main": other.url}}
        assert "entity.needs_approval" in foreseen(pipeline.post("preview", document=moved))
    assert postgres.rows("t", "id") == [(1,), (2,), (3,), (99,)]


def test_a_waiting_entity_is_told_of_and_approved(hub, on_hub, source, postgres):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 300)"
    )
    hub.admin.put("settings/alarms", {"settle_seconds": 0})
    pipeline = on_hub(postgres, "t").run()
    pipeline.api.put(f"{pipeline.path}/entities/main/t", {"entry": {"where": "id <= 10"}})

    def told(kind):
        found = hub.admin.get("notifications", kind=kind)["notifications"]
        assert [each["problem"]["code"] for each in found] == ["entity.needs_approval"]

    eventually(lambda: told("error"))
    step = pipeline.wait_for("t", state="active")["problem"]
    assert hub.admin.get("pipelines")["pipelines"][0]["needs_approval"] == 1
    assert "1 waiting for approval" in pipeline.command("status").stdout
    metrics = hub.admin.request("GET", "/metrics").text.splitlines()
    (gauge,) = [line for line in metrics if line.startswith("rowtide_entity_needs_approval")]
    assert gauge.endswith(" 1")

    problem = pipeline.refused(409, "POST", "approve", {"seen": ["Another step."]})
    assert (problem["code"], problem["cause"]) == ("entity.step_changed", step["summary"])
    assert postgres.count("t") == 300
    assert pipeline.job("approve", only("t"), seen=[step["summary"]])["ok"]
    assert postgres.count("t") == 10
    assert pipeline.get("status")["needs_approval"] == 0
    assert hub.admin.get("audit")["entries"][0]["action"] == "approve_entities"
    pipeline.refused(409, "POST", "approve", {"seen": [step["summary"]]})
    eventually(lambda: told("recovery"))


def test_rows_are_kept_while_their_entity_is_paused(on_hub, source, postgres):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 300)"
    )
    pipeline = on_hub(postgres, "t").run()
    pipeline.api.put(f"{pipeline.path}/entities/main/t", {"entry": {"where": "id <= 10"}})
    wait_until(lambda: pipeline.get("status")["needs_approval"], "it asks")
    pipeline.post("pause")
    step = pipeline.wait_for("t", reason="paused")["problem"]
    assert pipeline.job("approve", keep=True, seen=[step["summary"]])["ok"]
    assert pipeline.entity("t")["problem"] is None
    pipeline.post("start")
    source.execute("INSERT INTO t VALUES (0)")
    wait_until(lambda: postgres.count("t") == 301, "changes flow")
    assert pipeline.get("status")["needs_approval"] == 0


@pytest.mark.usefixtures("small_table")
def test_another_source_is_foreseen_and_approved(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    with Database(source.server) as staging:
        staging.execute(
            "CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (7)"
        )
        moved = pipeline.local.config | {"source": staging.url}
        assert set(foreseen(pipeline.post("preview", document=moved))) == {"entity.needs_approval"}
        pipeline.api.put(pipeline.path, {"document": moved})
        step = pipeline.wait_for("t", reason="approval")["problem"]
        status = pipeline.get("status")
        assert (status["health"], status["needs_approval"]) == ("hold", 1)
        assert postgres.count("t") == 3
        # Both databases are on one server, where a slot's name can be used only once.
        source.execute(f"SELECT pg_drop_replication_slot('{pipeline.local.slot}')")
        assert pipeline.job("approve", seen=[step["summary"]])["ok"]
        wait_until(lambda: postgres.rows("t", "id") == [(7,)], "it follows the other source")
        pipeline.api.delete(pipeline.path)
