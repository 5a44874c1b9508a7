"""No automatic delete takes a row that Rowtide did not write, or leaves one that it did."""

import shutil

import pytest

from harness.database import unique_name

THEIRS = (7, 70)


def keys(target, table="t"):
    return [key for (key,) in target.rows(table, "id")]


def lose_changes(source, *statements):
    source.drop_slots()
    source.execute(*statements)


@pytest.fixture
def merged(seeded, new_pipeline, target):
    """`t` has been merged into a table that has the foreign row 7."""
    pipeline = new_pipeline(target, "t")
    assert (
        "1 row that the source lacks"
        in pipeline.catch_up().warning("entity.target_has_rows")["summary"]
    )
    assert keys(target) == [1, 2, 3, 7]
    return pipeline


@pytest.mark.core
def test_foreign_rows_outlast_every_automatic_cure(merged, source, target):
    source.execute("DELETE FROM t WHERE id = 1", "ALTER TABLE t ADD m int DEFAULT 5 + 0 * random()")
    assert merged.catch_up().entity()["resync_reason"]
    assert target.rows("t", "id", "m")[:2] == [(2, 5), (3, 5)]
    assert keys(target) == [2, 3, 7]

    merged.config["entities"] = [{"table": "t", "columns": {"v": {"mask": {"fixed": "***"}}}}]
    merged.catch_up()
    assert target.rows("t", "id", "v") == [(2, "***"), (3, "***"), (7, "theirs")]

    lose_changes(source, "DELETE FROM t WHERE id = 2")
    merged.catch_up()
    assert keys(target) == [3, 7]

    source.execute("TRUNCATE t", "INSERT INTO t VALUES (4)")
    merged.catch_up()
    assert keys(target) == [4, 7]

    merged.command("resync")
    assert keys(target) == [4]


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE t ADD m float8 DEFAULT random()",
        "ALTER TABLE t ALTER v TYPE text USING upper(v)",
    ],
)
def test_a_refill_deletes_only_what_the_log_says(pipeline, source, target, statement):
    pipeline.sync()
    target.insert("t", id=7, n=70)
    source.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET v = 'z' WHERE id = 2", statement)
    assert pipeline.catch_up().entity()["rows_copied"] >= 2
    assert keys(target) == [2, 3, 7]
    target.delete("t", 7)
    pipeline.assert_equal()


def test_a_rewrite_that_changes_keys_leaves_no_old_row(merged, source, target):
    source.execute("ALTER TABLE t ALTER id TYPE int USING id + 100")
    merged.catch_up()
    assert keys(target) == [7, 101, 102, 103]


def test_a_new_filter_deletes_only_rows_that_fail_it(pipeline, source, target):
    pipeline.sync()
    target.insert("t", id=7, n=70)
    source.execute("DELETE FROM t WHERE id = 3")
    pipeline.config["entities"] = [{"table": "t", "where": "n > 10"}]
    pipeline.catch_up()
    assert keys(target) == [2, 7]


def test_a_row_outside_the_filter_does_not_delete_its_foreign_namesake(
    seeded, new_pipeline, source, target
):
    pipeline = new_pipeline(target, {"table": "t", "where": "n < 100"})
    pipeline.catch_up()
    for statement in ("INSERT INTO t VALUES (7, 700)", "DELETE FROM t WHERE id = 7"):
        source.execute(statement)
        pipeline.catch_up()
        assert THEIRS in target.rows("t", "id", "n")


def test_a_foreign_row_that_the_source_overwrites_becomes_its_own(merged, source, target):
    source.execute("INSERT INTO t VALUES (7, 0, 'ours')")
    merged.sync()
    lose_changes(source, "DELETE FROM t WHERE id = 7")
    merged.sync()


def test_an_entity_that_starts_now_knows_foreign_rows_too(seeded, new_pipeline, source, target):
    pipeline = new_pipeline(target, {"table": "t", "start": "now"})
    pipeline.catch_up()
    lose_changes(source, "DELETE FROM t WHERE id = 3")
    pipeline.catch_up()
    assert keys(target) == [1, 2, 7]


@pytest.mark.core
def test_an_edit_of_to_makes_a_first_copy(pipeline, new_pipeline, source, target):
    new_pipeline(target, {"table": "t", "to": "other"}).copy()
    target.insert("other", id=7, n=70)
    pipeline.sync()
    pipeline.config["entities"] = [{"table": "t", "to": "other"}]
    told = pipeline.command("plan").warning("entity.target_has_rows")["summary"]
    assert "already has 4 rows" in told
    pipeline.catch_up()
    lose_changes(source, "DELETE FROM t WHERE id = 1")
    pipeline.catch_up()
    assert keys(target, "other") == [2, 3, 7]


def test_an_entity_that_is_added_again_catches_up_with_deletes(merged, source, target):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    merged.config["entities"] = ["u"]
    merged.catch_up()
    source.execute("DELETE FROM t WHERE id = 1")
    merged.config["entities"] = ["t", "u"]
    assert (
        "delete 1 of the 4 rows" in merged.command("check").warning("entity.will_delete")["summary"]
    )
    assert merged.catch_up().entity("t")["resync_reason"]
    assert keys(target) == [2, 3, 7]


@pytest.mark.core
def test_a_table_that_rowtide_made_is_known_without_the_state(pipeline, source):
    pipeline.sync()
    source.drop_slots()
    source.execute(f"DROP PUBLICATION {pipeline.slot}", "DELETE FROM t WHERE id = 1")
    shutil.rmtree(pipeline.state)
    assert pipeline.sync().entity()["resync_reason"]


def test_another_pipelines_table_is_not_taken_for_its_own(pipeline, source, target):
    pipeline.sync()
    pipeline.command("drop")
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.config["name"] = unique_name("p")
    pipeline.catch_up()
    assert keys(target) == [1, 2, 3]


@pytest.mark.parametrize(("flags", "left"), [((), [2, 3]), (("--keep",), [1, 2, 3, 7])])
def test_after_a_lost_state_it_asks_about_a_table_that_it_did_not_make(
    merged, source, target, flags, left
):
    shutil.rmtree(merged.state)
    source.execute("DELETE FROM t WHERE id = 1")
    merged.command("drop")
    waiting = merged.catch_up(expect=1)
    assert waiting.codes == ["entity.needs_approval"]
    assert "delete 2 of the 4 rows" in waiting.complaint
    assert keys(target) == [1, 2, 3, 7]

    merged.command("approve", *flags)
    assert keys(target) == left
    lose_changes(source, "DELETE FROM t WHERE id = 2")
    merged.catch_up()
    assert keys(target) == [key for key in left if key != 2]


def test_following_a_copy_into_a_table_with_rows_misses_no_delete(
    seeded, new_pipeline, source, target
):
    pipeline = new_pipeline(target, "t")
    pipeline.copy()
    source.execute("DELETE FROM t WHERE id = 1")
    assert "keeps 1 row that" in pipeline.copy().warning("entity.stale_rows")["summary"]
    pipeline.catch_up()
    assert keys(target) == [2, 3, 7]
