"""What jobs say about how they went, and that a hub keeps them."""

import pytest

from harness.hub_pipeline import only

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
