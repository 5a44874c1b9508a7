"""Metrics, backups and shell completion."""

import json
import os
import re
import shutil
import subprocess

import requests

from harness.hub import Hub
from harness.metrics import samples
from harness.program import rowtide
from harness.waiting import PATIENCE, eventually


def test_run_serves_metrics(source, postgres, new_pipeline, small_table):
    source.execute('CREATE TABLE "a""\\\nb" (id int PRIMARY KEY)')
    pipeline = new_pipeline(postgres, "public.*", labels=["team=shop", "table=ours"])
    with pipeline.spawn("--metrics", "0") as process, requests.Session() as http:
        http.trust_env = False
        process.wait_for_log("is active", times=2)
        url = re.search(r"(http://127\.0\.0\.1:\d+)/metrics", process.log)[1]
        source.execute("UPDATE t SET n = 0 WHERE id < 3")

        def scrape():
            text = http.get(f"{url}/metrics", timeout=PATIENCE).text
            assert samples(text, "rowtide_entity_changes_total", table="public.t") == [2]
            return text

        text = eventually(scrape)
        assert http.get(f"{url}/healthz", timeout=PATIENCE).json() == {"ok": True}
        process.stop()
    assert samples(text, "rowtide_pipeline_up", pipeline=pipeline.name) == [1]
    assert samples(text, "rowtide_entity_warnings", team="shop", label_table="ours") == [0, 0]
    assert samples(text, "rowtide_entity_copied_rows_total", table="public.t") == [3]
    assert samples(text, "rowtide_entity_state", table='public."a""\\\nb"', state="active") == [1]
    assert samples(text, "rowtide_journal_limit_bytes") == [10 << 30]
    assert samples(text, "process_resident_memory_bytes")[0] > 1 << 20


def test_the_hubs_metrics_can_be_made_public(tmp_path):
    with Hub(tmp_path, "--public-metrics") as hub:
        text = hub.anyone.request("GET", "/metrics", expect=200).text
    assert samples(text, "rowtide_build_info") == [1]


def test_any_backup_converges(source, postgres, new_pipeline, small_table, tmp_path):
    pipeline = new_pipeline(postgres, "t")

    def back_up(name):
        return rowtide("backup", tmp_path / name, "--state", pipeline.state, "--json")

    def go_on_from(name, change):
        shutil.rmtree(pipeline.state)
        rowtide("restore", tmp_path / name, "--state", pipeline.state)
        source.execute(change)
        return pipeline.sync().entity()

    with pipeline.running():
        assert back_up("running")["without_journal"] == [pipeline.name]
    assert back_up("stopped")["with_journal"] == [pipeline.name]

    assert go_on_from("stopped", "UPDATE t SET n = 0")["rows_copied"] == 0
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.sync()
    assert go_on_from("stopped", "DELETE FROM t WHERE id = 2")["resync_reason"]
    assert go_on_from("running", "UPDATE t SET id = 4")["resync_reason"]


def test_a_hub_is_restored_whole_or_not_at_all(hub, on_hub, postgres, small_table, tmp_path):
    backup, restored = tmp_path / "backup", tmp_path / "new" / "hub"
    pipeline = on_hub(postgres, "t").run()
    saved = pipeline.get()

    def refusal(command, folder, state):
        return rowtide(command, folder, "--state", state, "--json", expect=1).codes

    assert refusal("backup", backup, restored) == ["backup.no_state"]
    rowtide("backup", backup, "--state", hub.state)
    assert sorted(file.name for file in backup.iterdir()) == ["backup.json", "hub.db", "store.db"]
    assert refusal("backup", backup, hub.state) == ["backup.not_empty"]
    assert refusal("restore", backup, hub.state) == ["backup.not_empty"]
    assert refusal("restore", hub.state, restored) == ["backup.not_a_backup"]

    for file, contents, code in [
        ("hub.db", (backup / "hub.db").read_bytes()[:9000], "backup.failed"),
        ("hub.db", b"", "backup.failed"),
        ("backup.json", json.dumps({"format": 1, "files": ["x"]}).encode(), "backup.incomplete"),
        ("backup.json", json.dumps({"format": 2, "files": []}).encode(), "backup.too_new"),
    ]:
        damaged = shutil.copytree(backup, tmp_path / "damaged")
        (damaged / file).write_bytes(contents)
        assert refusal("restore", damaged, restored) == [code]
        assert not list(restored.glob("*"))
        shutil.rmtree(damaged)

    hub.kill()
    pipeline.local.source.execute("DELETE FROM t WHERE id = 1")
    rowtide("restore", backup, "--state", restored)
    with Hub(restored.parent, "--key-file", hub.state / "hub.key") as again:
        assert again.admin.get(pipeline.path) == saved
        pipeline.wait_until_equal()
        again.stop()


def test_bash_completes_commands_flags_and_their_values():
    script = rowtide("completion", "bash").stdout
    script += 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _rowtide "$0"; echo "${COMPREPLY[@]}"'

    def offered(line):
        command = ["bash", "-c", script, os.environ["ROWTIDE"], *line.split(" ")]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert offered("res") == ["restore", "resync"]
    assert offered("quarantine ") == ["discard", "list", "retry"]
    assert offered("serve --tls") == ["--tls-cert", "--tls-key"]
    assert offered("run shop.yaml --sta") == ["--state"]
    assert offered("run --until ") == ["caught-up", "copied"]
    assert offered("completion z") == ["zsh"]
    assert offered("--state ") == offered("run sh") == []
