"""Findings that repeat are grouped, and a guess at a misspelling is made only when it is near."""

import pytest


def test_what_repeats_is_grouped_and_the_failure_comes_last(source, mongodb, new_pipeline):
    for n in range(20):
        source.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY, a timestamptz, b timestamptz)")
    entities = [{"table": "t0", "where": "nothing = 1"}, "public.*"]
    pipeline = new_pipeline(mongodb, *entities)
    assert len(pipeline.command("check", expect=1).warnings) >= 38

    text = pipeline.text("check", expect=1).stdout
    assert len(text.splitlines()) < 50, text
    assert "each table can be read (20 checks)" in text
    for shown in (text, pipeline.text("plan", expect=1).stdout):
        assert shown.count("[mapping.time_precision]") == 1
        assert "more like it, in public.t" in shown
        assert shown.rindex("  warning ") < shown.index("mapping.unknown_column")
    assert pipeline.text("check", "--verbose", expect=1).stdout.count("time_precision") >= 38

    pipeline.config["entities"] = ["public.*"]
    assert pipeline.catch_up().stderr.count("mapping.time_precision") == 6


def test_every_table_that_fails_is_named(postgres, new_pipeline):
    names = [f"gone{n}" for n in range(10)]
    pipeline = new_pipeline(postgres, *names)
    text = pipeline.text("check", expect=1).stdout
    assert text.count("[source.table_missing]") == 1
    assert [name for name in names if name not in text] == []
    assert "And 7 more of this kind." in pipeline.text("run", expect=1).stderr
    assert len(pipeline.command("run", expect=1).problems) == 10


@pytest.mark.parametrize(
    ("edit", "guess"),
    [
        ({"defaults": {"soft_delete": True}}, None),
        ({"defaults": {"on_bad_rows": "stop"}}, "on_bad_row"),
        ({"targets": {"main": "s3://bucket/folder"}}, None),
        ({"targets": {"main": "mongo://nowhere/db"}}, "mongodb"),
        ({"entities": [{"table": "t", "key": ["email"]}]}, None),
        ({"entities": [{"table": "t", "key": ["idd"]}]}, "id"),
    ],
)
def test_only_a_near_name_is_suggested(postgres, new_pipeline, small_table, edit, guess):
    pipeline = new_pipeline(postgres, "t")
    pipeline.config |= edit
    complaint = pipeline.command("check", expect=None).complaint
    assert complaint
    assert f"Did you mean `{guess}`?" in complaint if guess else "Did you mean" not in complaint
