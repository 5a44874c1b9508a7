"""The last release let in pipelines whose names fold to one. They must open, and can be parted."""

from contextlib import ExitStack

import pytest

from harness.hub import Hub
from harness.hub_pipeline import HubPipeline
from harness.released import the_release


@pytest.mark.usefixtures("small_table")
def test_its_namesakes_open_and_can_be_edited(tmp_path, new_pipeline, source, postgres):
    with ExitStack() as stack:
        with the_release():
            hub = stack.enter_context(Hub(tmp_path))
        pipeline = HubPipeline(hub, new_pipeline(postgres, "t"))
        twin = pipeline.local.config | {"name": pipeline.local.name.upper(), "entities": []}
        pipeline.save()
        hub.admin.post("pipelines", {"document": twin})
        hub.stop()
        hub.start()

        path = f"pipelines/{twin['name']}"
        assert hub.admin.put(path, {"document": twin | {"memory": "1GB"}})["revision"] == 2
        own_slot = {"url": source.url, "slot": f"{pipeline.local.slot}_twin"}
        assert hub.admin.put(path, {"document": twin | {"source": own_slot}})["revision"] == 3
        pipeline.post("start")
        pipeline.wait_until_equal()
