"""The slot of a pipeline that has not run since the last release."""

import shlex

from harness.program import rowtide
from harness.released import the_release
from harness.waiting import eventually


def test_a_renamed_pipelines_slot_is_found_and_can_be_dropped(
    new_pipeline, source, postgres, small_table
):
    pipeline = new_pipeline(postgres, "t")
    with the_release():
        pipeline.sync()
    assert pipeline.command("status")["health"] == "stopped"
    assert "not known" in rowtide("list", "--state", pipeline.state).stdout

    pipeline.config["name"] += "_new"
    warning = eventually(lambda: pipeline.command("check").warning("source.orphaned_slot"))
    pipeline.sync()
    old, _ = rowtide("list", "--state", pipeline.state, "--json")["pipelines"]
    assert old["slot"]["name"] == pipeline.slot

    words = shlex.split(warning["fix"].partition("run: rowtide ")[2])
    urls = iter([source.url, postgres.url])
    rowtide(*(next(urls) if word == "URL" else word for word in words))
    assert source.slots() == [f"{pipeline.slot}_new"]
