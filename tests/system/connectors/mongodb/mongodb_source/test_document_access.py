"""Reaching a MongoDB source: over TLS, through an outage, and from a hub."""

import pytest

from devtools.servers import start
from devtools.servers.certificates import issue_certificates
from harness.database import change_url
from harness.documents import DocumentPipeline, Documents
from harness.hub_pipeline import HubPipeline
from harness.servers import outage


@pytest.fixture(scope="module")
def secure_server():
    with start("mongodb", tls=True) as server:
        yield server


@pytest.fixture
def secure(tmp_path, secure_server, mirror):
    with Documents(secure_server) as documents:
        documents.fill("t", 5)
        yield DocumentPipeline(tmp_path, documents, mirror, ["t"])


def test_copies_changes_and_lookups_travel_over_tls(secure):
    secure.sync()
    secure.source["t"].update_many({}, {"$inc": {"n": 1}})
    secure.source["t"].delete_one({"_id": 0})
    secure.sync()
    secure.command("verify")


def test_a_wrong_certificate_is_refused_on_either_side(secure, secure_server, mirror, tmp_path):
    issue_certificates(tmp_path, client_name="stranger")
    ours, theirs = str(secure_server.folder), str(tmp_path)
    for file in (secure_server.ca_file, secure_server.client_cert):
        url = secure.source.url.replace(str(file), str(file).replace(ours, theirs))
        secure.config["source"] = {"url": url, "connect_timeout": "2s"}
        (code,) = secure.command("check", expect=1).codes
        # Under TLS 1.3 the server turns a client away only after the handshake.
        assert code == "mongodb.tls_failed" or (
            code == "mongodb.connect_failed" and file == secure_server.client_cert
        )
    secure.config["source"]["url"] = change_url(secure.source.url, query="")
    assert secure.command("check", expect=1).codes == ["mongodb.connect_failed"]
    assert mirror.tables() == []


@pytest.mark.long
def test_an_outage_of_the_source_costs_no_resync(from_documents, documents, things, both):
    pipeline = from_documents(both, "t")
    with pipeline.running(active=2) as process:
        with outage(documents.server):
            process.wait_for_log("MongoDB")
        things.update_many({}, {"$inc": {"n": 1}})
        pipeline.wait_until_equal()
        assert [entity["resync_reason"] for entity in process.stop()["entities"]] == [None, None]


def test_a_hub_browses_runs_and_verifies_it(hub, from_documents, documents, things, both):
    name = documents.name
    documents["Other.One"].insert_one({"tags": ["a"]})
    documents.database.create_collection("seen", viewOn="t")
    pipeline = HubPipeline(hub, from_documents(both, "t"))
    pipeline.save()

    assert {"name": name, "tables": 2} in pipeline.get("source/schemas")["schemas"]
    listed = pipeline.get("source/tables", schema=name)["tables"]
    assert [(table["table"], int(table["rows"])) for table in listed] == [
        (f'{name}."Other.One"', 1),
        (f"{name}.t", 3),
    ]
    table = pipeline.get(f"source/tables/{listed[0]['table']}")
    assert [column["name"] for column in table["columns"]] == ["_id", "tags"]
    assert table["key"] == ["_id"]
    pipeline.refused(404, "GET", f"source/tables/{name}.absent")

    pipeline.run()
    things.insert_one({"_id": 4, "later": True})
    pipeline.wait_until_equal("t")
    both["mirror"]["t"].delete_one({"_id": 1})
    found = {entity["target"]: entity["missing"] for entity in pipeline.job("verify")["entities"]}
    assert found == {"mirror": "1", "tables": "0"}
