"""Pipelines that are set up, run and watched through the API alone."""

import json
from urllib.parse import quote

import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.hub_pipeline import HubPipeline, only
from harness.load import Load, create_busy_table
from harness.pipeline import Pipeline
from harness.relay import Relay
from harness.servers import frozen, outage
from harness.waiting import eventually


def test_a_pipeline_made_by_the_api_survives_a_killed_hub(hub, on_hub, source, postgres, mongodb):
    for table in ("a", "b"):
        create_busy_table(source, table, 2000)
    pipeline = on_hub({"main": postgres, "docs": mongodb})
    api = hub.client("editor")
    for role, url in (("source", source.url), ("target", mongodb.url)):
        tested = api.post("connections/test", {"role": role, "connection": url})
        assert tested["ok"]
        assert "passed" in {check["outcome"] for check in tested["checks"]}
    api.request("POST", "pipelines", {"document": pipeline.local.config}, expect=201)
    tables = [table["table"] for table in pipeline.get("source/tables")["tables"]]
    assert pipeline.post("entities", entities=tables)["health"] == "hold"
    assert list(pipeline.holds().values()) == ["new"] * 4
    assert source.leftovers() == postgres.tables() == []

    with Load(source, ["a", "b"], range(1, 2500)) as load:
        hub.client("operator").post(f"{pipeline.path}/start")
        pipeline.wait_until_active()
        pipeline.post("pause", only("b", target="main"))
        load.wait_for_commits(20)
        hub.kill()
        load.wait_for_commits(20)
        hub.start()
        assert pipeline.holds() == {"public.b -> main": "paused"}
        load.wait_for_commits(20)
    pipeline.wait_until_equal("a")
    pipeline.wait_until_equal("b", targets=["docs"])
    assert pipeline.local.differences("b", "main")
    assert int(pipeline.entity("b")["backlog"]) > 0

    pipeline.post("start", only("b"))
    pipeline.wait_until_equal()
    entity = pipeline.wait_for("b", state="active", backlog="0")
    assert (entity["rows_copied"], entity["resync_reason"]) == ("0", None)
    assert pipeline.job("verify")["ok"]

    assert len(api.delete(pipeline.path)["removed"]) == 3
    assert source.leftovers() == []
    assert postgres.tables() == ["a", "b"]
    hub.stop()
    assert hub.start().admin.get("pipelines") == {"pipelines": []}


@pytest.mark.usefixtures("small_table")
def test_a_refused_pipeline_is_not_saved(hub, on_hub, source, postgres):
    pipeline = on_hub(postgres, "t")
    config, api = pipeline.local.config, hub.admin

    def refusal(status, **changes):
        body = {"document": config | changes}
        return api.refused(status, "POST", "pipelines", body, params={"start": True})

    wrong = change_url(source.url, user="postgres", password="wrong")
    tested = api.post("connections/test", {"role": "source", "connection": wrong})
    assert not tested["ok"]
    assert refusal(422, source=wrong) == tested["checks"][0]["problem"]
    assert refusal(422, entities=["t", "absent"])["code"] == "source.table_missing"
    assert refusal(400, name="../up")["code"] == "config.bad_name"
    assert refusal(409, defaults={"existing": "empty"})["code"] == "entity.emptying_unconfirmed"
    typo = f"name: x\nsource: {source.url}\ntargets: {{a: '{postgres.url}'}}\nentites: [t]\n"
    as_yaml = {"data": typo, "headers": {"Content-Type": "application/yaml"}}
    problem = api.refused(400, "POST", "pipelines", **as_yaml)
    assert "line 4" in problem["summary"]
    assert "`entities`" in problem["fix"]
    assert api.get("pipelines") == {"pipelines": []}
    assert source.leftovers() == postgres.tables() == []

    pipeline.run()
    assert refusal(409)["code"] == "pipeline.exists"
    renamed = {"document": config | {"name": "other"}}
    assert pipeline.refused(400, "PUT", "", renamed)["code"] == "config.bad_name"
    stale = pipeline.refused(409, "PUT", "", {"document": config}, params={"revision": 7})
    assert stale["code"] == "pipeline.changed"
    pipeline.refused(422, "PUT", "", {"document": config | {"source": wrong}})
    assert pipeline.post("check")["ok"]
    source.execute("UPDATE t SET n = 0")
    pipeline.wait_until_equal()


@pytest.mark.usefixtures("small_table")
def test_a_hub_takes_over_from_run_and_takes_on_a_new_target(on_hub, source, postgres, mongodb):
    pipeline = on_hub({"main": postgres, "docs": mongodb}, "t")
    docs = pipeline.local.config["targets"].pop("docs")
    with pipeline.local.running():
        body = {"document": pipeline.local.config}
        assert pipeline.api.refused(409, "PUT", pipeline.path, body)["code"] == "state.locked"
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.run().wait_until_equal(targets=["main"])
    assert pipeline.entity("t")["rows_copied"] == "0"

    pipeline.local.config["targets"]["docs"] = docs
    assert pipeline.save()["revision"] == 2
    assert pipeline.holds() == {"public.t -> docs": "new"}
    pipeline.post("start", only(target="docs"))
    pipeline.wait_until_equal()


def test_no_entity_is_healthy_while_the_source_is_down(hub, postgres, tmp_path):
    with start("postgres") as server, Database(server) as source:
        source.execute("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
        pipeline = HubPipeline(hub, Pipeline(tmp_path, source, postgres, ["public.*"])).run()
        with outage(server):
            assert pipeline.wait_for("a", state="error")["problem"]["fix"]
            pipeline.post("pause", only("b"))
            pipeline.refused(422, "DELETE", "")
            hub.kill()
            hub.start()
            pipeline.wait_for("a", state="error")
            (summary,) = hub.admin.get("pipelines")["pipelines"]
            assert (summary["health"], summary["counts"]["hold"]) == ("error", 1)
        source.execute("INSERT INTO a VALUES (1)")
        pipeline.wait_until_equal("a")
        with outage(server):
            assert pipeline.api.delete(pipeline.path, force=True)["removed"] == []
        assert hub.admin.get("pipelines") == {"pipelines": []}


@pytest.mark.long
@pytest.mark.usefixtures("small_table")
def test_a_frozen_source_is_not_taken_for_a_quiet_one(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    eventually(lambda: require(pipeline.get("status")["slot_bytes"]))
    ours = """SELECT pid FROM pg_stat_activity
              WHERE datname = current_database() AND application_name = 'rowtide'"""
    with frozen(*source.values(ours)):
        assert pipeline.wait_for("t", state="error")["problem"]["code"] == "source.silent"
    pipeline.wait_for("t", state="active")


def require(value):
    assert value
    return value


def events_of(response):
    lines = response.iter_lines(chunk_size=1, decode_unicode=True)
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


@pytest.mark.usefixtures("small_table")
def test_figures_are_shown_kept_and_pushed(hub, on_hub, source, postgres):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline = on_hub(postgres, "t", "u").run()
    pipeline.wait_for("u", lag_ms=0)
    query = {"pipeline": pipeline.local.name}
    with hub.client("viewer").request("GET", "events", params=query, stream=True) as response:
        events = events_of(response)

        def next_where(name, wanted=lambda _: True):
            return next(data for kind, data in events if kind == name and wanted(data))

        assert next_where("pipelines")["pipelines"][0]["health"] == "active"
        assert len(next_where("entities")["changed"]) == 2
        source.execute("UPDATE t SET n = n + 1")
        update = next_where("entities", lambda data: data["changed"][0]["changes_applied"] == "3")
        assert [entity["table"] for entity in update["changed"]] == ["public.t"]
        job = pipeline.post("verify")
        assert next_where("job", lambda data: data["state"] == "done")["id"] == job["id"]
        pipeline.post("entities/delete", only("u"))
        gone = next_where("entities", lambda data: data["removed"])["removed"]
        assert gone == [{"table": "public.u", "target": "main"}]

        postgres.database.execute("ALTER TABLE t ADD CHECK (n < 100)")
        source.execute("UPDATE t SET n = 100")
        assert next_where("notification", lambda data: data["kind"] == "error")

    # The counts have outlived the restart that removing an entity took.
    assert pipeline.wait_for("t", state="error")["rows_copied"] == "3"
    eventually(lambda: require(pipeline.entity("t")["lag_ms"] >= 1000))
    status = eventually(lambda: require((now := pipeline.get("status"))["slot_bytes"] and now))
    assert int(status["journal_bytes"]) > 0
    assert int(status["slot_bytes"]) < 1 << 30
    eventually(lambda: require(any(s["per_second"] for s in pipeline.get("history")["samples"])))
    assert f'pipeline="{pipeline.local.name}"' in hub.admin.request("GET", "/metrics").text


def test_a_hub_that_starts_while_the_source_is_down_keeps_to_the_retry_limit(
    hub, on_hub, small_table, source, postgres
):
    pipeline = on_hub(postgres, "t", retry={"limit": 2, "wait": "100ms"})
    with Relay(source.url) as relay:
        pipeline.local.config["source"] = relay.url
        pipeline.run()
        hub.stop()
        relay.fail()
        hub.start()

        def given_up():
            problem = pipeline.get("status")["problem"]
            assert problem and problem["code"] == "source.gave_up", problem
            return problem

        assert "after 2 retries" in eventually(given_up)["summary"]


def test_tables_are_browsed_by_the_page(hub, on_hub, source, postgres):
    odd = 'sales."<img src=x> a/b"'
    source.execute(
        f"""CREATE SCHEMA sales; CREATE TABLE {odd} (id int PRIMARY KEY, note varchar(9));
            CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (500);
            CREATE TABLE high PARTITION OF parts DEFAULT;
            INSERT INTO parts SELECT generate_series(1, 1000); ANALYZE parts""",
        *(f"CREATE TABLE t{number:02} ()" for number in range(30)),
    )
    pipeline = on_hub(postgres)
    pipeline.save()
    schemas = pipeline.get("source/schemas")["schemas"]
    assert schemas == [{"name": "public", "tables": 31}, {"name": "sales", "tables": 1}]
    page = pipeline.get("source/tables", schema="public", offset=29, limit=5)
    assert (page["total"], [table["name"] for table in page["tables"]]) == (31, ["t28", "t29"])
    (parts,) = pipeline.get("source/tables", search="PART")["tables"]
    assert parts["rows"] == "1000"
    assert int(parts["bytes"]) > 0
    (listed,) = pipeline.get("source/tables", schema="sales")["tables"]
    table = pipeline.get(f"source/tables/{quote(listed['table'], safe='')}")
    assert (table["table"], table["key"]) == (odd, ["id"])
    assert [column["nullable"] for column in table["columns"]] == [False, True]
    pipeline.refused(404, "GET", "source/tables/absent")
    pipeline.refused(404, "GET", "targets/absent/tables")

    listed = hub.client("viewer").get("connectors")
    connectors = {connector["name"]: connector for connector in listed["connectors"]}
    assert connectors["cassandra"]["source"] is None
    settings = {setting["name"]: setting for setting in connectors["postgres"]["source"]}
    assert settings["sslpassword"]["secret"]
    assert settings["max_connections"]["default"] == "32"


def test_connectors_declare_all_that_a_form_needs(hub):
    connectors = hub.client("viewer").get("connectors")["connectors"]
    for connector in connectors:
        assert connector["port"] > 0, connector["name"]
        assert connector["column_types"] or connector["target"] is None
        for part in ("source", "target", "entity"):
            settings = connector[part] or []
            assert len({setting["label"] for setting in settings}) == len(settings)
            for setting in settings:
                is_file = setting["holds"] in ("certificate", "private_key")
                assert is_file == (setting["type"] == "path"), setting
                if setting["name"].startswith(("ssl", "tls")):
                    assert setting["section"] == "security", setting


def test_a_pipeline_says_what_its_targets_support(on_hub, postgres, mongodb):
    pipeline = on_hub({"rows": postgres, "documents": mongodb})
    pipeline.local.config["targets"]["documents"] = {"url": mongodb.url, "allow_emptying": False}
    pipeline.save()
    connections = pipeline.get("connections")
    assert connections["source"] == {"connector": "postgres"}
    assert {
        target["name"]: (target["connector"], target["has_bulk_writes"], target["may_empty"])
        for target in connections["targets"]
    } == {"rows": ("postgres", True, True), "documents": ("mongodb", False, False)}


def suggested_types(pipeline):
    (target,) = pipeline.get("connections")["targets"]
    connectors = pipeline.api.get("connectors")["connectors"]
    return next(each["column_types"] for each in connectors if each["name"] == target["connector"])


@pytest.mark.usefixtures("small_table")
@pytest.mark.parametrize(
    "kind",
    [
        "postgres",
        "mongodb",
        "mariadb",
        *(
            pytest.param(k, marks=pytest.mark.long)
            for k in ("singlestore", "cassandra", "redshift")
        ),
    ],
)
def test_a_proposed_table_is_created_and_then_listed(request, on_hub, source, kind):
    target = request.getfixturevalue(kind)
    pipeline = on_hub(target)
    pipeline.save()
    entry = {"table": "t", "to": "made", "columns": {"v": {"skip": True}}}
    if kind == "mongodb":
        entry["document_key"] = {"prefix": "row", "separator": "-"}
    preview = pipeline.post("entities/preview", entities=[entry])
    (plan,) = preview["entities"]
    assert preview["ok"]
    assert not plan["exists"]
    assert [column["name"] for column in plan["columns"]] == ["id", "n"]
    assert plan["notes"].get("document_key") == ("row-<id>" if kind == "mongodb" else None)
    broken = pipeline.post("entities/preview", entities=[entry | {"key": ["absent"]}])
    assert (broken["ok"], len(broken["entities"][0]["errors"])) == (False, 1)
    pipeline.refused(422, "POST", "entities/create-tables", {"entities": [entry, "absent"]})
    for type_ in suggested_types(pipeline):
        typed = {"table": "t", "columns": {"v": {"type": type_}}}
        assert pipeline.post("entities/preview", entities=[typed])["entities"][0]["errors"] == []
    assert target.tables() == []

    assert pipeline.post("entities/create-tables", entities=[entry])["ran"] == plan["ddl"]
    assert target.tables() == ["made"]
    assert pipeline.post("entities/preview", entities=[entry])["entities"][0]["exists"]
    listed = pipeline.get("targets/main/tables", search=plan["to"].replace('"', ""))["tables"]
    assert [table["table"] for table in listed] == [plan["to"]]
    columns = pipeline.get(f"targets/main/tables/{plan['to']}")["columns"]
    assert kind == "mongodb" or [column["name"] for column in columns] == ["id", "n"]
    assert pipeline.get("status")["entities"] == source.leftovers() == []
