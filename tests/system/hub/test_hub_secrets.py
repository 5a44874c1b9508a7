"""What a pipeline that came over the API can use of the hub, and where its secrets can go."""

from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.hub import Hub
from harness.hub_pipeline import HubPipeline
from harness.pipeline import Pipeline
from harness.program import rowtide
from harness.relay import Relay

PASSWORD = "p@ss/w:${ord} é%41"
SALT = "pepper-and-more"


def try_source(hub, connection, expect=200, **more):
    body = {"role": "source", "connection": connection, "copy_only": True} | more
    return hub.admin.request("POST", "connections/test", body, expect=expect).json()


def refusal_of(hub, connection, **more):
    return try_source(hub, connection, expect=400, **more)["problems"][0]["code"]


@contextmanager
def allowing(hub, **allowances):
    hub.admin.put("settings/allowances", allowances)
    yield
    hub.admin.put("settings/allowances", {})


@pytest.fixture
def guarded(on_hub, source, postgres, small_table):  # noqa: ARG001
    """A running pipeline with a password in its URL, and a salt."""
    role, url = source.create_role("SUPERUSER", PASSWORD)
    mask = {"mask": {"hash": "sha-256", "salt": SALT}}
    pipeline = on_hub(postgres, {"table": "t", "columns": {"v": mask}})
    pipeline.local.config["source"] = url.replace("${", "%24%7B") + "?connect_timeout=7s"
    yield pipeline.run()
    pipeline.hub.stop()
    source.execute(f"DROP OWNED BY {role}")


def test_secrets_are_kept_but_never_shown(hub, guarded, postgres, tmp_path):
    saved = guarded.get()
    document = saved["document"]
    assert sorted(saved["secrets"]) == ["MAIN_PASSWORD", "SALT", "SOURCE_PASSWORD"]
    assert document["source"]["password"] == "${SOURCE_PASSWORD}"
    document["source"]["connect_timeout"] = "9s"
    assert hub.admin.put(guarded.path, {"document": document})["revision"] == 2
    assert try_source(hub, document["source"], pipeline=saved["name"])["ok"]
    assert guarded.job("verify")["ok"]
    assert guarded.entity("t")["resync_reason"] is None

    # Given its secrets, `rowtide` finds by the export the very rows that the hub wrote.
    secrets = {"SOURCE_PASSWORD": PASSWORD, "SALT": SALT}
    secrets["MAIN_PASSWORD"] = urlsplit(postgres.url).password
    file = tmp_path / "exported.yaml"
    file.write_text(hub.admin.request("GET", f"{guarded.path}/export").text)
    rowtide("verify", file, "--state", tmp_path / "elsewhere", env=secrets)

    hub.admin.get("audit")
    stored = b"".join(path.read_bytes() for path in hub.state.rglob("*") if path.is_file())
    for secret in secrets.values():
        assert secret not in "".join(hub.replies) + hub.log
        assert secret.encode() not in stored


def test_a_stored_secret_goes_only_where_it_went_before(hub, guarded, source):
    document = guarded.get()["document"]
    known = document["source"]

    def refusal(**changes):
        return guarded.refused(400, "PUT", "", {"document": document | changes})["code"]

    with Relay(source.url) as other_host:
        moved = known | {"url": f"postgres://127.0.0.1:{other_host.port}"}
        assert refusal(source=moved) == "config.secret_needed"
        assert refusal(source=known | {"sslmode": "disable"}) == "config.secret_needed"
        assert refusal_of(hub, moved, pipeline=guarded.local.name) == "config.secret_needed"
        assert refusal(targets=document["targets"] | {"other": moved}) == "config.secret_moved"
        constant = {"table": "t", "columns": {"c": {"constant": "${SALT}"}}}
        assert refusal(entities=[constant]) == "config.secret_moved"
        assert other_host.connections == 0

        again = {"document": document | {"source": moved}}
        hub.admin.put(guarded.path, again | {"variables": {"SOURCE_PASSWORD": PASSWORD}})
        source.execute("INSERT INTO t VALUES (4)")
        guarded.wait_for("t", changes_applied="1")
        assert other_host.connections > 0


@pytest.mark.usefixtures("small_table")
def test_the_hubs_own_variables_and_logins_take_an_admins_leave(new_pipeline, source, postgres):
    local = new_pipeline(postgres, "t")
    folder, password = local.file.parent, urlsplit(source.url).password
    (folder / ".pgpass").write_text(f"*:*:*:*:{password}\n")
    (folder / ".pgpass").chmod(0o600)
    env = {"SHOP_PASSWORD": password, "PGPASSWORD": password, "HOME": str(folder)}
    with Hub(folder, env=env) as hub:
        bare = change_url(source.url, user="postgres")
        by_variable = {"url": bare, "password": "${SHOP_PASSWORD}"}
        assert refusal_of(hub, by_variable) == "config.not_allowed"
        assert not try_source(hub, bare)["ok"]
        assert refusal_of(hub, f"postgres:///db?host={folder}") == "config.not_allowed"
        with allowing(hub, hub_identity=True):
            assert try_source(hub, bare)["ok"]

        local.config["source"] = by_variable
        with allowing(hub, variables=["SHOP_*"]):
            assert refusal_of(hub, by_variable | {"user": "${HOME}"}) == "config.not_allowed"
            pipeline = HubPipeline(hub, local).run()
            assert pipeline.get()["document"]["source"]["password"] == "${SHOP_PASSWORD}"
        assert pipeline.wait_for("t", state="error")["problem"]["code"] == "config.not_allowed"
        local.config["source"] = source.url
        pipeline.run()


def test_settings_that_could_run_code_are_refused(hub, mariadb):
    def refusal(url, **settings):
        body = {"role": "target", "connection": {"url": url} | settings}
        return hub.admin.refused(400, "POST", "connections/test", body)["fix"]

    assert "programs" in refusal(mariadb.url, driver_options=["compress=true"])
    assert "programs" in refusal(f"{mariadb.url}&driver_options=compress=true")
    with allowing(hub, programs=True):
        connection = {"url": mariadb.url, "driver_options": ["compress=true"]}
        assert hub.admin.post("connections/test", {"role": "target", "connection": connection})[
            "ok"
        ]


@pytest.mark.long
def test_the_hubs_aws_keys_take_an_admins_leave(redshift_standin, tmp_path):
    url = urlsplit(redshift_standin.url)
    settings = dict(parse_qsl(url.query))
    env = {
        name.upper(): settings.pop(name) for name in ("aws_access_key_id", "aws_secret_access_key")
    }
    body = {"role": "target", "connection": {"url": url._replace(query="").geturl()} | settings}
    with Hub(tmp_path, env=env) as hub:
        assert "hub_identity" in str(hub.admin.post("connections/test", body)["checks"])
        with allowing(hub, hub_identity=True):
            tested = hub.admin.post("connections/test", body)
        assert {check["outcome"] for check in tested["checks"]} == {"passed"}
        body["connection"]["aws_profile"] = "default"
        assert "hub_identity" in hub.admin.refused(400, "POST", "connections/test", body)["fix"]


def test_certificates_are_uploaded_or_read_from_an_allowed_folder(hub, postgres, tmp_path):
    with start("postgres", tls=True) as server, Database(server) as source:
        assert refusal_of(hub, source.url) == "config.not_allowed"
        with allowing(hub, folders=[str(server.ca_file.parent)]):
            assert try_source(hub, source.url)["ok"]

        source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
        pipeline = HubPipeline(hub, Pipeline(tmp_path, source, postgres, ["t"]))
        pipeline.local.config["source"] = {
            "url": change_url(source.url, query="sslmode=verify-ca"),
            "sslrootcert": server.ca_file.read_text(),
            "sslcert": server.client_cert.read_text(),
            "sslkey": server.client_key.read_text(),
        }
        pipeline.run()
        hub.kill()
        hub.start()
        source.execute("INSERT INTO t VALUES (2)")
        pipeline.wait_until_equal()
        assert pipeline.get()["document"]["source"]["sslkey"] == "${SOURCE_SSLKEY}"
        assert "PRIVATE KEY" not in "".join(hub.replies)
        hub.stop()
