"""The columns of a target table that no source column goes to."""

import pytest

from harness.targets import with_unique_indexes

pytestmark = pytest.mark.core

ROWS = 40
OWN = [(key, f"own '{key}'\\") for key in range(1, ROWS + 1)]


@pytest.fixture
def annotated(new_pipeline, source, target):
    """The target has `t` already, with a column `own` that the source lacks."""
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, n int, v varchar(100) NOT NULL, own text);
            INSERT INTO t
            SELECT i, 0, i, 'own ''' || i || '''\\' FROM generate_series(1, {ROWS}) i"""
    )
    new_pipeline(target, "t").copy()
    source.execute("ALTER TABLE t DROP own")
    return new_pipeline(target, "t")


def test_a_copy_and_an_update_leave_them_alone(annotated, source, target):
    annotated.sync()
    source.execute(
        "UPDATE t SET n = 1",
        f"DELETE FROM t WHERE id = {ROWS}",
        "INSERT INTO t VALUES (100, 0, 'new')",
    )
    annotated.sync()
    assert target.rows("t", "id", "own")[:-1] == OWN[:-1]


@with_unique_indexes
def test_they_outlast_updates_swaps_and_cycles_of_unique_values(annotated, source, target):
    target.add_unique_index("t", "v")
    annotated.sync()
    for change in (
        "UPDATE t SET n = 1 WHERE id = 1",
        "UPDATE t SET v = 3 - v::int WHERE id <= 2",
        f"UPDATE t SET v = v::int % {ROWS} + 1",
    ):
        source.execute(change)
        annotated.sync()
        assert target.rows("t", "id", "own") == OWN


@with_unique_indexes
def test_a_row_of_the_target_s_own_outlasts_a_clash(annotated, source, target):
    target.add_unique_index("t", "v")
    target.insert("t", id=100, n=0, v="taken", own="theirs")
    annotated.set(on_bad_row="quarantine")
    annotated.catch_up()
    source.execute(
        "UPDATE t SET v = 'taken' WHERE id = 1", "UPDATE t SET v = 5 - v::int WHERE id IN (2, 3)"
    )
    annotated.catch_up(expect=3)
    assert target.rows("t", "id", "own") == [*OWN, (100, "theirs")]
    assert target.rows("t", "id", "v")[:3] == [(1, "1"), (2, "3"), (3, "2")]
