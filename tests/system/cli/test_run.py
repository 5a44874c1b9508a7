"""`run`, `drop` and the life of a pipeline."""

import shutil
import signal

import pytest

from harness.load import Load, create_busy_table
from harness.program import Process, rowtide
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("small_table")


@pytest.fixture
def pipeline(new_pipeline, postgres):
    return new_pipeline(postgres, "t")


def test_flags_stand_in_for_a_file(new_pipeline, source, postgres, mongodb, tmp_path):
    flags = ["--from", source.url, "--to", postgres.url, "--to", mongodb.url, "T"]
    env = {"ROWTIDE_STATE": str(tmp_path / "state")}
    rowtide("check", *flags, env=env)
    rowtide("run", *flags, "--until", "caught-up", env=env)
    source.execute("DELETE FROM t WHERE id = 1")
    again = rowtide("run", *flags, "--until", "caught-up", "--json", env=env)
    assert [entity["rows_copied"] for entity in again["entities"]] == [0, 0]
    new_pipeline({"postgres": postgres, "mongodb": mongodb}).assert_equal()
    rowtide("verify", *flags, env=env)
    rowtide("drop", *flags, env=env)
    assert source.leftovers() == []


def test_exclude_leaves_tables_out_of_a_wildcard(source, postgres, tmp_path):
    for table in ("log", "blog", '"Odd.name+"'):
        source.execute(f"CREATE TABLE {table} (id int PRIMARY KEY)")
    flags = ["--from", source.url, "--to", postgres.url, "--state", tmp_path, "--json"]
    flags += ["--exclude", "log", "--exclude", 'public."Odd.name+"']
    result = rowtide("run", *flags, "public.*", "--until", "caught-up")
    assert [(e["table"], e["in_step"]) for e in result["entities"]] == [
        ("public.blog", True),
        ("public.t", True),
    ]
    assert sorted(postgres.tables()) == ["blog", "t"]
    rowtide("verify", *flags, "public.*")
    assert rowtide("check", *flags, "t", expect=2).codes == ["config.misplaced_key"]


@pytest.mark.parametrize("typed", ["Users", "public.user", "pubic.*"])
def test_an_exclusion_that_matches_nothing_copies_nothing(source, postgres, tmp_path, typed):
    source.execute('CREATE TABLE "Users" (id int PRIMARY KEY)')
    flags = ["--from", source.url, "--to", postgres.url, "--state", tmp_path, "--json", "*.*"]
    for until in ("copied", "caught-up"):
        result = rowtide("run", *flags, "--exclude", typed, "--until", until, expect=1)
        assert result.codes == ["source.no_tables"]
    assert not postgres.tables()
    rowtide("run", *flags, "--exclude", '"Users"', "--until", "copied")
    assert list(postgres.tables()) == ["t"]


def test_the_state_folder_follows_xdg(source, postgres, tmp_path):
    flags = ["--from", source.url, "--to", postgres.url, "--name", source.name, "t"]
    rowtide("run", *flags, "--until", "caught-up", env={"XDG_STATE_HOME": str(tmp_path)})
    assert (tmp_path / "rowtide" / "pipelines" / source.name).is_dir()
    assert source.slots() == [f"rowtide_{source.name}"]


def test_check_and_plan_change_nothing(new_pipeline, source, postgres, mongodb):
    pipeline = new_pipeline({"postgres": postgres, "mongodb": mongodb}, "t")
    assert {check["outcome"] for check in pipeline.command("check")["checks"]} <= {
        "passed",
        "warning",
    }
    plan = pipeline.command("plan")
    assert "PUBLICATION" in " ".join(plan["source"]["statements"])
    entity = plan.entity("t", "postgres")
    assert (entity["to"], entity["key"]) == ("public.t", ["id"])
    assert [(c["name"], c["source_type"], c["nullable"]) for c in entity["columns"]] == [
        ("id", "integer", False),
        ("n", "integer", True),
        ("v", "text", True),
    ]
    assert "CREATE TABLE" in pipeline.text("plan").stdout
    assert source.leftovers() + postgres.tables() + mongodb.tables() == []


def test_until_copied_is_one_snapshot_and_creates_nothing(new_pipeline, source, postgres):
    for table in ("left_side", "right_side"):
        create_busy_table(source, table, 5000)
    # Every transaction of the load leaves the two tables alike.
    source.execute(
        """CREATE FUNCTION mirror() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             DELETE FROM right_side WHERE id = OLD.id;
             INSERT INTO right_side SELECT NEW.* WHERE TG_OP <> 'DELETE';
             RETURN NULL;
           END $$;
           CREATE TRIGGER mirror AFTER INSERT OR UPDATE OR DELETE ON left_side
           FOR EACH ROW EXECUTE FUNCTION mirror()"""
    )
    reader, url = source.create_role()
    source.execute(f"GRANT SELECT ON left_side, right_side TO {reader}")
    pipeline = new_pipeline(postgres, "left_side", "right_side")
    pipeline.config["source"] = url
    pipeline.set(copy={"batch_rows": 100, "readers": 1})
    with Load(source, ["left_side"], range(6000)):
        result = pipeline.copy()

    assert [(e["state"], e["reason"]) for e in result["entities"]] == [("hold", "copied")] * 2
    copies = [postgres.rows(table, "id", "n", "note") for table in ("left_side", "right_side")]
    assert len(copies[0]) > 4000
    assert copies[0] == copies[1]
    assert source.leftovers() == []


def test_a_pipeline_can_follow_changes_after_a_copy_alone(pipeline, source):
    pipeline.copy()
    source.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET n = 0")
    pipeline.sync()


def test_a_failed_copy_alone_that_emptied_the_table_is_made_good(pipeline, source, postgres):
    pipeline.set(existing="empty")
    pipeline.sync()
    postgres.database.execute("ALTER TABLE t ADD CONSTRAINT never CHECK (false) NOT VALID")
    pipeline.copy(expect=1)
    assert postgres.count("t") == 0
    postgres.database.execute("ALTER TABLE t DROP CONSTRAINT never")
    pipeline.sync()


def test_entities_and_targets_can_be_added_and_removed(new_pipeline, source, postgres, mongodb):
    source.execute("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t")
    pipeline = new_pipeline({"first": postgres, "second": mongodb}, "t")
    del pipeline.config["targets"]["second"]
    pipeline.catch_up()
    assert source.published_tables() == ["t"]

    source.execute("UPDATE t SET n = 0; UPDATE u SET n = 0")
    pipeline.config["targets"]["second"] = mongodb.url
    pipeline.config["entities"] = ["t", {"table": "u", "target": "second"}]
    grown = pipeline.sync("t")
    pipeline.assert_equal("u", targets=["second"])
    copied = {(e["table"], e["target"]): e["rows_copied"] for e in grown["entities"]}
    assert copied == {
        ("public.t", "first"): 0,
        ("public.t", "second"): 3,
        ("public.u", "second"): 3,
    }

    pipeline.config["entities"] = ["t"]
    pipeline.catch_up()
    source.execute("DELETE FROM u WHERE id = 1; UPDATE u SET n = 1")
    assert source.published_tables() == ["t"]
    assert mongodb.count("u") == 3

    pipeline.config["entities"] = ["t", {"table": "u", "target": "second", "existing": "empty"}]
    pipeline.sync("u", targets=["second"])


def test_a_wildcard_takes_tables_made_later(new_pipeline, source, postgres):
    def create(table):
        source.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY); INSERT INTO {table} VALUES (1), (2)"
        )

    source.execute("CREATE SCHEMA sales")
    create("sales.early")
    create("sales.special")
    pipeline = new_pipeline(postgres, "sales.*", {"table": "sales.special", "to": "own_entry"})
    pipeline.sync("sales.early")
    create("sales.while_stopped")
    with pipeline.running(active=3):
        source.execute("CREATE TABLE sales.keyless AS SELECT 1 AS n")
        create("sales.while_running")
        pipeline.wait_until_equal("sales.while_stopped", "sales.while_running")
        source.execute("UPDATE sales.keyless SET n = 2", "DELETE FROM sales.while_running")
        pipeline.wait_until_equal("sales.while_running")
        wait_until(lambda: postgres.read("sales.keyless") == [{"n": "2"}], "it is copied again")
    copied = ["early", "keyless", "own_entry", "while_running", "while_stopped"]
    assert postgres.tables() == ["_rowtide_checkpoints", *copied]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_a_signal_stops_a_plain_run_cleanly(pipeline, source, how):
    with pipeline.running() as process:
        stopped = process.stop(how, expect=0)
    assert stopped["ok"]
    assert stopped.entity()["rows_copied"] == 3
    assert source.slots() == [pipeline.slot]


def test_a_timeout_or_a_signal_fails_a_run_that_has_not_caught_up(pipeline, source, postgres):
    pipeline.sync()
    source.execute("UPDATE t SET n = 0")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with postgres.database.connect(autocommit=False) as locker:
        locker.execute("LOCK TABLE t IN SHARE MODE")
        with pipeline.spawn("--until", "caught-up") as process:
            wait_until(lambda: postgres.database.value(waiting), "the write is blocked")
            assert not process.stop(signal.SIGINT, expect=1)["ok"]
        pipeline.command("run", "--until", "caught-up", "--timeout", "1", expect=1)
    pipeline.sync()


def test_drop_removes_what_rowtide_made_and_no_data(pipeline, source, postgres):
    source.execute("CREATE PUBLICATION theirs")
    pipeline.sync()
    assert " ".join(pipeline.command("drop")["removed"]).count(pipeline.slot) >= 2
    assert source.leftovers() == ["theirs"]
    assert not (pipeline.state / "pipelines" / pipeline.name / "journal.db").exists()
    assert (postgres.tables(), postgres.count("t")) == (["t"], 3)

    assert pipeline.command("drop")["removed"] == []
    assert pipeline.sync().entity()["rows_copied"] == 3


def test_a_running_pipeline_is_neither_run_again_nor_dropped(pipeline, source):
    with pipeline.running():
        assert "running" in pipeline.catch_up(expect=1).complaint
        assert "running" in pipeline.command("drop", expect=1).complaint
        pipeline.command("check")
        source.execute("UPDATE t SET n = 0")
        pipeline.wait_until_equal()


def test_two_pipelines_share_a_state_folder(pipeline, new_pipeline, source, mongodb):
    other = new_pipeline(mongodb, "t")
    other.state = pipeline.state
    with pipeline.running():
        other.sync()
        other.command("drop")
        source.execute("UPDATE t SET n = 0")
        pipeline.wait_until_equal()


def test_a_slot_with_no_state_is_not_taken_over(pipeline, source):
    pipeline.sync()
    shutil.rmtree(pipeline.state)
    source.execute("UPDATE t SET n = 0")
    position = f"SELECT restart_lsn FROM pg_replication_slots WHERE slot_name = '{pipeline.slot}'"
    before = source.value(position)
    for refused in (pipeline.command("check", expect=1), pipeline.catch_up(expect=1)):
        assert pipeline.slot in refused.complaint
        assert "drop" in refused.complaint
    assert source.value(position) == before

    pipeline.command("drop")
    pipeline.sync()


def test_commands_work_through_the_running_process(pipeline, source, postgres):
    pipeline.set(on_bad_row="quarantine")
    with pipeline.running() as process:
        postgres.forbid_negative("t", "n")
        source.execute("INSERT INTO t VALUES (4, -1), (5, -1)")
        wait_until(lambda: len(pipeline.quarantined()) == 2, "both rows are parked")
        postgres.allow_negative("t")
        assert pipeline.command("quarantine retry", "t")["rows"] == []
        pipeline.assert_equal()

        postgres.forbid_negative("t", "id")
        source.execute("INSERT INTO t VALUES (-1)")
        wait_until(pipeline.quarantined, "the row is parked")
        assert pipeline.command("quarantine discard")["rows"] == []
        postgres.allow_negative("t")
        postgres.insert("t", id=9)
        assert pipeline.command("verify", "t", expect=1).entity()["missing"] == 1

        pipeline.command("resync")
        pipeline.wait_until_equal()
        pipeline.command("verify")
        assert process.stop().entity()["resync_reason"]


def test_a_table_that_the_pipeline_lacks_is_an_error(pipeline):
    pipeline.sync()
    for command in ("verify", "resync", "quarantine list"):
        refused = pipeline.command(command, "misspelt", expect=None)
        assert refused.status in (1, 2)
        assert "misspelt" in refused.complaint


def test_a_pipe_gets_plain_lines_on_standard_error(pipeline):
    with Process(*pipeline.arguments("run")) as process:
        process.wait_for_log("is active")
        stopped = process.stop()
    assert "public.t" in stopped.stderr
    assert "is active" not in stopped.stdout
    assert not {"\x1b", "\r"} & set(stopped.output)
