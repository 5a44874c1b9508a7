"""What is drastic waits for a person, on every target."""

import pytest

from harness.waiting import eventually

WAITS = ["entity.needs_approval"]
SKIPPED = [{"table": "t", "columns": {"v": {"skip": True}}}]


def values(target):
    return [row.get("v") for row in target.read("t") if row.get("v") is not None]


@pytest.fixture
def filtered(new_pipeline, source, target):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, v text);
           INSERT INTO t SELECT i, i, 'DE' FROM generate_series(1, 150) i"""
    )
    pipeline = new_pipeline(target, {"table": "t", "where": "v = 'DE'"})
    pipeline.sync()
    return pipeline


def mistype_filter(pipeline):
    pipeline.config["entities"] = [{"table": "t", "where": "v = 'de'"}]


@pytest.mark.core
def test_a_delete_of_most_rows_waits_while_changes_flow(filtered, source, target):
    mistype_filter(filtered)
    foreseen = filtered.command("plan").warning("entity.will_delete")
    assert "delete 150 of the 150 rows" in foreseen["summary"]
    assert "approve" in foreseen["fix"]

    waiting = filtered.catch_up(expect=1)
    assert waiting.codes == WAITS
    assert "delete 150 of the 150 rows" in waiting.complaint
    source.execute("INSERT INTO t VALUES (151, 0, 'de')")
    assert filtered.catch_up(expect=1).entity()["state"] == "active"
    assert target.count("t") == 151

    assert len(filtered.command("approve")["approved"]) == 1
    filtered.assert_equal(where="v = 'de'")
    assert filtered.catch_up().entity()["rows_copied"] == 0


def test_mending_the_pipeline_withdraws_the_question(filtered, target):
    mistype_filter(filtered)
    filtered.catch_up(expect=1)
    filtered.config["entities"] = [{"table": "t", "where": "v = 'DE'"}]
    filtered.sync()
    assert filtered.command("approve")["approved"] == []


def test_an_approval_covers_only_what_was_asked(filtered, target):
    assert filtered.command("approve")["approved"] == []
    filtered.config["entities"] = [{"table": "t", "where": "n <= 40"}]
    assert "delete 110 of" in filtered.catch_up(expect=1).complaint
    mistype_filter(filtered)
    assert "delete 150 of" in filtered.command("approve", expect=1).complaint
    assert target.count("t") == 150


@pytest.mark.parametrize("command", ["approve", "resync", "verify --repair"])
@pytest.mark.parametrize("is_running", [False, True])
def test_each_explicit_command_approves(filtered, target, command, is_running):
    name, *flags = command.split()
    mistype_filter(filtered)
    if is_running:
        with filtered.running() as process:
            process.wait_for_log("It would delete 150")
            result = filtered.command(name, *flags)
    else:
        filtered.catch_up(expect=1)
        result = filtered.command(name, *flags)
    assert target.count("t") == 0
    assert name != "verify" or result.entity()["repaired"] == 150
    filtered.catch_up()


def test_a_gap_that_hides_most_deletes_waits(filtered, source, target):
    source.drop_slots()
    source.execute("DELETE FROM t WHERE id > 10")
    assert filtered.catch_up(expect=1).codes == WAITS
    assert target.count("t") == 150


def test_the_sources_own_deletes_need_no_approval(new_pipeline, source, target):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
           CREATE TABLE a PARTITION OF t FOR VALUES FROM (0) TO (300);
           CREATE TABLE b PARTITION OF t FOR VALUES FROM (300) TO (530);
           CREATE TABLE c PARTITION OF t FOR VALUES FROM (530) TO (MAXVALUE);
           INSERT INTO t SELECT generate_series(1, 530)"""
    )
    pipeline = new_pipeline(target, "t")
    pipeline.sync()
    for statement in (
        "DROP TABLE a",
        "TRUNCATE b",
        "INSERT INTO t SELECT generate_series(600, 720)",
        "TRUNCATE t",
    ):
        source.execute(statement)
        pipeline.sync()


def test_without_emptying_every_sweep_waits(pipeline, source, target):
    pipeline.set_target(allow_emptying=False)
    pipeline.sync()
    source.drop_slots()
    pipeline.sync()
    source.drop_slots()
    source.execute("DELETE FROM t WHERE id = 1")
    assert "allow_emptying" in pipeline.catch_up(expect=1).complaint
    assert target.count("t") == 3
    pipeline.command("approve")
    pipeline.assert_equal()


@pytest.mark.core
def test_a_column_that_is_skipped_later_is_cleared_after_approval(
    seeded, new_pipeline, source, target
):
    pipeline = new_pipeline(target, "t")
    pipeline.catch_up()
    pipeline.config["entities"] = SKIPPED
    assert "`v`" in pipeline.command("check").warning("entity.needs_approval")["summary"]
    source.execute("INSERT INTO t VALUES (4, 40, 'd')")
    waiting = pipeline.catch_up(expect=1)
    assert waiting.codes == WAITS
    assert "`v`" in waiting.complaint
    assert sorted(values(target)) == ["a", "b", "c", "theirs"]
    assert target.count("t") == 5
    assert pipeline.command("verify", expect=1).entity()["different"] >= 3

    pipeline.command("approve")
    assert values(target) == ["theirs"]
    target.delete("t", 7)
    pipeline.command("verify")
    assert pipeline.catch_up().entity()["rows_copied"] == 0


def test_a_running_entity_clears_a_column(pipeline, source, target):
    pipeline.sync()
    pipeline.config["entities"] = SKIPPED
    with pipeline.running() as process:
        process.wait_for_log("still has old values")
        assert pipeline.command("verify", expect=1).entity()["different"] == 3
        pipeline.command("approve")
        assert values(target) == []
        source.execute("UPDATE t SET n = 0")
        eventually(lambda: pipeline.assert_equal(without=["v"]))


def test_old_values_can_be_kept(pipeline, target):
    pipeline.sync()
    pipeline.config["entities"] = SKIPPED
    pipeline.catch_up(expect=1)
    pipeline.command("approve", "--keep")
    pipeline.catch_up()
    assert sorted(values(target)) == ["a", "b", "c"]


def test_a_column_that_had_another_name_is_cleared_too(pipeline, target):
    pipeline.config["entities"] = [{"table": "t", "columns": {"v": {"name": "w"}}}]
    pipeline.catch_up()
    pipeline.config["entities"] = SKIPPED
    assert "`w`" in pipeline.catch_up(expect=1).complaint
    pipeline.command("resync")
    assert [row.get("w") for row in target.read("t")] == [None] * 3


def test_a_pipeline_that_only_copies_clears_at_its_next_copy(pipeline, source, target):
    pipeline.copy()
    pipeline.config["entities"] = SKIPPED
    assert pipeline.copy(expect=1).codes == WAITS
    pipeline.command("approve")
    assert source.leftovers() == []
    pipeline.copy()
    assert values(target) == []


def test_a_mask_reaches_old_rows_of_an_entity_that_comes_back_from_now(pipeline, source, target):
    pipeline.sync()
    pipeline.command("drop")
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.config["entities"] = [
        {"table": "t", "start": "now", "columns": {"v": {"mask": {"fixed": "***"}}}}
    ]
    pipeline.catch_up()
    assert values(target) == ["***"] * 2


@pytest.mark.core
def test_another_target_database_waits_and_then_gets_a_first_copy(
    request, servers, pipeline, new_pipeline, target
):
    pipeline.sync()
    with request.node.callspec.params["target"].open(servers) as other:
        new_pipeline(other, "t").copy()
        other.update("t", 1, v="theirs")
        other.insert("t", id=7, n=70, v="theirs")
        pipeline.config["targets"]["main"] = other.url
        waiting = pipeline.catch_up(expect=1)
        assert (waiting.codes, waiting.entity()["reason"]) == (WAITS, "approval")
        assert "has 4 rows: it would overwrite 3 and delete 0" in waiting.complaint
        assert values(other).count("theirs") == 2

        pipeline.command("approve")
        assert other.rows("t", "id", "v") == [(1, "a"), (2, "b"), (3, "c"), (7, "theirs")]
