"""What a pipeline takes with it when it moves to another hub."""

import pytest

from harness.waiting import wait_until


@pytest.mark.long
@pytest.mark.usefixtures("small_table")
def test_jobs_and_history_move_with_their_pipeline(cluster, postgres, new_pipeline):
    hubs = [cluster.add(), cluster.add()]
    cluster.settle()
    pipeline = cluster.pipeline(new_pipeline(postgres, "t")).run()
    cluster.settle(parts=2)
    lead = cluster.lead_of(pipeline)
    pipeline = cluster.pipeline(pipeline.local, next(hub for hub in hubs if hub is not lead))
    verified = pipeline.get(f"jobs/{pipeline.post('verify')['id']}", wait=True)
    wait_until(lambda: len(pipeline.get("history")["samples"]) > 3, "samples were saved")
    first = pipeline.get("history")["samples"][0]
    with postgres.database.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        running = pipeline.post("verify")
        lead.kill()

    assert pipeline.get(f"jobs/{running['id']}")["state"] == "interrupted"
    assert pipeline.get(f"jobs/{verified['id']}") == verified
    assert pipeline.get("history")["samples"][0] == first
