"""How a target's database is told from others, and Rowtide's own table from someone else's."""

import pytest

from harness import marks

pytestmark = pytest.mark.core


def test_a_database_stays_itself_while_its_tables_come_and_go(target):
    empty = marks.identify(target.url)
    marks.create(target.url, "t")
    assert marks.continues(target.url, empty)

    filled = marks.identify(target.url)
    target.drop_table("t")
    assert marks.continues(target.url, filled)
    marks.create(target.url, "t")
    assert marks.continues(target.url, filled)


def test_another_database_of_the_server_is_another(target):
    with type(target)(target.server) as other:
        for each in (target, other):
            marks.create(each.url, "t")
        assert not marks.continues(other.url, marks.identify(target.url))


def test_only_a_table_that_is_made_gets_the_signature(target):
    made = marks.create(target.url, "ours", "a1.b2")
    assert made.signature == "a1.b2"
    assert "a1.b2" not in made.identity
    assert marks.create(target.url, "ours", "c3.d4") == made

    marks.create(target.url, "theirs")
    assert marks.create(target.url, "theirs", "a1.b2").signature == ""


def test_a_signature_outlasts_a_copy_and_changes_of_columns(source, new_pipeline, target):
    source.execute("CREATE TABLE t (id date PRIMARY KEY)", "INSERT INTO t VALUES ('2020-01-01')")
    made = marks.create(target.url, "t", "a1.b2")
    pipeline = new_pipeline(target, "t")
    pipeline.catch_up()
    changes = ("ADD n varchar(5), ADD gone int", "ALTER n TYPE text, DROP gone")
    for day, change in enumerate(changes, start=2):
        source.execute(f"ALTER TABLE t {change}", f"INSERT INTO t VALUES ('2020-01-0{day}', 1)")
        pipeline.catch_up()

    assert target.count("t") == 3
    assert marks.describe(target.url, "t") == (made.identity, "a1.b2")
