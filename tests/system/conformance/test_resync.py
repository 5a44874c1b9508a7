"""`resync`, by command and after the target's side has changed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.load import Load, create_busy_table


@pytest.mark.core
def test_resync_mends_the_tables_that_it_is_given(seeded, new_pipeline, source, target):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t")
    pipeline = new_pipeline(target, "t", "u")
    pipeline.catch_up()
    target.update("t", 3, v="spoilt")
    target.delete("u", 1)

    result = pipeline.command("resync", "public.t")
    pipeline.assert_equal("t")
    assert result.entity("t")["resync_reason"]
    assert target.count("u") == 2

    pipeline.command("resync")
    pipeline.assert_equal()


def test_the_target_stays_readable_through_a_resync_under_load(new_pipeline, source, target):
    create_busy_table(source, "t", 3000)
    pipeline = new_pipeline(target, {"table": "t", "copy": {"batch_rows": 100}})
    pipeline.sync()
    target.insert("t", id=-1, n=0)
    target.update("t", 2999, n=-1)
    with Load(source, ["t"], range(200)), ThreadPoolExecutor(1) as background:
        resync = background.submit(pipeline.command, "resync")
        while not resync.done():
            assert target.count("t") >= 2800
        resync.result()
    pipeline.sync()


def test_a_changed_key_resyncs(pipeline, source, target):
    source.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    pipeline.sync()
    pipeline.config["entities"] = [{"table": "t", "key": ["id", "n"]}]
    if not target.alters_in_place:
        pipeline.approve_drop()
    assert pipeline.sync().entity()["resync_reason"]
    source.execute("UPDATE t SET n = 11 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pipeline.sync()


def test_a_changed_target_table_resyncs(pipeline, target):
    pipeline.sync()
    pipeline.config["entities"] = [{"table": "t", "to": "elsewhere"}]
    pipeline.sync(to="elsewhere")
    assert target.count("t") == 3


def test_a_dropped_target_table_is_made_and_filled_again(pipeline, source, target):
    pipeline.sync()
    target.drop_table("t")
    source.execute("UPDATE t SET n = 11 WHERE id = 1")
    assert pipeline.sync().entity()["resync_reason"]
