"""`verify` and `--repair`."""

import pytest

from harness.load import Load, create_busy_table

QUIET = {"missing": 901, "different": 902, "extra": 2000}  # Keys that the load leaves alone.


@pytest.fixture
def busy(new_pipeline, source, target):
    create_busy_table(source, "t", 1000)
    source.execute("ALTER TABLE t ADD at timestamp DEFAULT '2024-02-03 04:05:06.123456'")
    return new_pipeline(
        target, {"table": "t", "columns": {"at": {"type": target.microsecond_type}}}
    )


def counts(result):
    return tuple(result.entity()[kind] for kind in ("missing", "extra", "different"))


@pytest.mark.core
def test_planted_differences_are_found_and_mended_under_load(busy, source, target):
    with busy.running(), Load(source, ["t"], range(500)):
        assert counts(busy.command("verify")) == (0, 0, 0)
        target.delete("t", QUIET["missing"])
        target.add_microsecond("t", QUIET["different"], "at")
        target.insert("t", id=QUIET["extra"], n=0)

        found = busy.command("verify", expect=1)
        assert counts(found) == (1, 1, 1)
        samples = {sample["kind"]: sample for sample in found.entity()["samples"]}
        # An extra document is known only by its `_id`.
        keys = {k: one["key"].replace("_id=public::t::", "id=") for k, one in samples.items()}
        assert keys == {kind: f"id={key}" for kind, key in QUIET.items()}
        assert samples["different"]["columns"] == ["at"]

        assert busy.command("verify", "--repair").entity()["repaired"] == 3
        assert counts(busy.command("verify")) == (0, 0, 0)
    busy.sync()


def test_verify_and_repair_with_no_process_running(pipeline, source, target):
    pipeline.sync()
    assert pipeline.command("verify").entity()["rows"] == 3
    target.update("t", 1, n=None, v="")
    target.delete("t", 2)
    target.insert("t", id=7, n=70, v="theirs")

    report = pipeline.text("verify", expect=1).stdout
    assert all(word in report for word in ("public.t", "missing", "extra", "different", "id=2"))
    samples = pipeline.command("verify", expect=1).entity()["samples"]
    assert [s["columns"] for s in samples if s["kind"] == "different"] == [["n", "v"]]
    assert len(pipeline.differences("t")) == 4, "verify alone changes nothing"

    assert pipeline.command("verify", "--repair").entity()["repaired"] == 3
    pipeline.assert_equal()


def test_verify_of_a_stopped_pipeline_does_not_apply_its_backlog(pipeline, source, target):
    pipeline.sync()
    source.execute("UPDATE t SET id = id + 10")
    assert counts(pipeline.command("verify", expect=1)) == (3, 3, 0)
    assert target.rows("t", "id") == [(1,), (2,), (3,)]
    pipeline.command("verify", "--repair")
    pipeline.assert_equal()


def test_many_differences_are_all_counted_but_only_sampled(new_pipeline, source, target):
    create_busy_table(source, "t", 1000)
    new_pipeline(target, "t").copy()
    source.execute(
        "UPDATE t SET n = 1 WHERE id <= 600; DELETE FROM t WHERE id > 900",
        "INSERT INTO t SELECT -i, 0 FROM generate_series(1, 50) i",
    )
    pipeline = new_pipeline(target, {"table": "t", "start": "now"})
    pipeline.catch_up()
    found = pipeline.command("verify", expect=1)
    assert counts(found) == (50, 100, 600)
    assert 3 <= len(found.entity()["samples"]) <= 100
    assert pipeline.command("verify", "--repair").entity()["repaired"] == 750
    pipeline.assert_equal()


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_hundred_runs_under_load_report_nothing(busy, source):
    with busy.running(), Load(source, ["t"], range(1200)):
        for _ in range(100):
            assert counts(busy.command("verify")) == (0, 0, 0)
