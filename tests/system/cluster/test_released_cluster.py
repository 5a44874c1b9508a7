"""The store and the journal's topic of the last release's cluster go on with no new copy."""

import pytest

from harness.released import PausedPipeline, the_release


@pytest.mark.long
def test_its_pipeline_goes_on(cluster, new_pipeline, postgres, small_table):
    with the_release():
        hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    paused = PausedPipeline(hubs[0], new_pipeline(postgres))
    for hub in hubs:
        hub.stop()
    for hub in hubs:
        hub.start()
    cluster.settle(parts=1)
    paused.assert_goes_on()
