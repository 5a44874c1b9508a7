"""Rowtide drops, replaces and reads only the slot that it made, named or took over."""

import re
import shutil
import signal

import pytest

from harness.database import Database, unique_name
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")


@pytest.fixture
def pipeline(new_pipeline, postgres):
    return new_pipeline(postgres, "t")


def read_from(pipeline, source=None, **settings):
    pipeline.config["source"] = {"url": (source or pipeline.source).url, **settings}


def run_statements(source, *lines):
    source.execute(*(re.search(r"run: (.+;)", line)[1] for line in lines))


@pytest.mark.parametrize("takes_over", [False, True])
def test_drop_before_any_run_names_what_it_leaves(pipeline, source, takes_over):
    source.execute('CREATE PUBLICATION "Their Pub" FOR TABLE t')
    theirs = source.create_slot()
    start = {"start_lsn": source.slot_position(theirs)} if takes_over else {}
    read_from(pipeline, slot=theirs, publication="Their Pub", **start)

    assert f"Left alone: replication slot {theirs}" in pipeline.text("drop").stdout
    dropped = pipeline.command("drop")
    assert (dropped["removed"], source.leftovers()) == ([], [theirs, "Their Pub"])
    run_statements(source, *dropped["left"])
    assert source.leftovers() == []


def test_a_slot_that_was_taken_over_is_dropped(pipeline, source):
    source.execute("CREATE PUBLICATION theirs FOR TABLE t")
    slot = source.create_slot()
    read_from(pipeline, slot=slot, publication="theirs", start_lsn=source.slot_position(slot))
    pipeline.sync()
    assert f"replication slot {slot}" in pipeline.command("drop")["removed"]
    assert source.leftovers() == ["theirs"]


def test_a_named_slot_whose_state_is_lost_is_left_to_a_person(pipeline, source):
    read_from(pipeline, slot=(slot := unique_name("own")))
    pipeline.sync()
    shutil.rmtree(pipeline.state)
    pipeline.command("drop")
    assert source.slots() == [slot]
    run_statements(source, pipeline.catch_up(expect=1).complaint)
    pipeline.sync()


@pytest.mark.parametrize("theirs_is", ["older", "newer"])
def test_a_file_that_is_edited_to_name_another_readers_slot(pipeline, source, theirs_is):
    if theirs_is == "newer":
        pipeline.sync()
    theirs = source.create_slot()
    position = source.slot_position(theirs)
    source.execute("UPDATE t SET n = 0")
    if theirs_is == "older":
        pipeline.sync()

    read_from(pipeline, slot=theirs)
    assert pipeline.command("check", expect=1).codes == ["postgres.slot_exists"]
    assert pipeline.catch_up(expect=1).codes == ["postgres.slot_exists"]
    read_from(pipeline)
    assert pipeline.sync().entity()["rows_copied"] == 0

    read_from(pipeline, slot=theirs)
    (left,) = pipeline.command("drop")["left"]
    assert theirs in left
    assert (source.leftovers(), source.slot_position(theirs)) == ([theirs], position)


def test_a_new_name_replaces_the_pipelines_slot(pipeline, source):
    pipeline.sync()
    for slot in (unique_name("own"), unique_name("own"), pipeline.slot):
        read_from(pipeline, slot=slot)
        source.execute("UPDATE t SET n = n + 1")
        pipeline.sync()
        assert source.slots() == [slot]


def test_drop_after_the_publication_was_edited(pipeline, source):
    source.execute("CREATE PUBLICATION theirs FOR TABLE t")
    pipeline.sync()
    read_from(pipeline, publication="theirs")
    pipeline.command("drop")
    assert source.leftovers() == ["theirs"]


def test_drop_spares_what_a_namesake_reads(pipeline, new_pipeline, source, postgres):
    pipeline.sync()
    namesake = new_pipeline(postgres, "t", name=pipeline.name)
    read_from(namesake, slot=unique_name("own"))
    assert len(namesake.command("drop")["left"]) == 2
    assert source.leftovers() == [pipeline.slot] * 2


@pytest.mark.parametrize("while_running", [False, True])
def test_a_gap_replaces_no_slot_that_another_reader_has_made_since(pipeline, source, while_running):
    read_from(pipeline, slot=(slot := unique_name("own")))
    pipeline.sync()
    if while_running:
        with pipeline.running() as process:
            process.send(signal.SIGSTOP)
            source.drop_slots()
            position = source.slot_position(source.create_slot(slot))
            process.send(signal.SIGCONT)
            process.wait_for_log("pg_drop_replication_slot")
    else:
        source.drop_slots()
        position = source.slot_position(source.create_slot(slot))
    refusal = pipeline.catch_up(expect=1)
    assert "postgres.slot_exists" in refusal.codes
    assert source.slot_position(slot) == position

    if while_running:
        assert slot in pipeline.command("drop")["left"][0]
        assert source.slot_position(slot) == position
    else:
        run_statements(source, refusal.complaint)
        assert pipeline.sync().entity()["resync_reason"]


def test_a_slot_of_the_same_name_on_another_server(pipeline, source, servers):
    slot = unique_name("own")
    with Database(servers.target("postgres")) as other:
        other.execute("CREATE TABLE t (id int PRIMARY KEY, n int, v text)")
        position = other.slot_position(other.create_slot(slot))
        read_from(pipeline, slot=slot)
        pipeline.sync()

        read_from(pipeline, other, slot=slot)
        assert pipeline.catch_up(expect=1).codes == ["entity.needs_approval"]
        assert "postgres.slot_exists" in pipeline.command("approve", expect=1).codes
        assert source.name in pipeline.command("drop")["left"][0]
        assert other.slot_position(slot) == position


def test_a_first_start_that_is_interrupted_has_no_claim(pipeline, source):
    read_from(pipeline, slot=(slot := unique_name("own")))
    with source.connect(autocommit=False) as application:
        application.execute("UPDATE t SET n = 0")
        with pipeline.spawn() as process:
            process.wait_for_log(str(application.info.backend_pid))
            process.kill()
        source.drop_slots()
    wait_until(lambda: not source.slots(), "the unfinished slot is gone")
    source.create_slot(slot)

    assert pipeline.catch_up(expect=1).codes == ["postgres.slot_exists"]
    # Whoever made the slot may be a pipeline of this name, which reads the publication.
    assert "a pipeline of this name may read" in pipeline.command("drop").output
    assert source.slots() == [slot]


def test_a_hub_deletes_its_own_slot_whatever_the_document_names(on_hub, source, postgres):
    theirs = source.create_slot()
    position = source.slot_position(theirs)
    pipeline = on_hub(postgres, "t").run()
    read_from(pipeline.local, slot=theirs)
    pipeline.save()
    assert pipeline.get("status")["problem"]["code"] == "postgres.slot_exists"

    (left,) = pipeline.api.delete(pipeline.path)["left"]
    assert theirs in left
    assert (source.leftovers(), source.slot_position(theirs)) == ([theirs], position)
