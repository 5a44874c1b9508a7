"""`verify` passes no table over, and counts as repaired only what is."""

import pytest

pytestmark = pytest.mark.usefixtures("small_table")

CANCEL = """CREATE FUNCTION cancel() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER cancel BEFORE {} ON t FOR EACH ROW EXECUTE FUNCTION cancel();
            ALTER TABLE t ENABLE ALWAYS TRIGGER cancel"""


@pytest.mark.parametrize(
    ("cancelled", "keys"), [("DELETE", ["id=7"]), ("INSERT OR UPDATE", ["id=1", "id=2"])]
)
def test_a_write_that_a_trigger_cancels_is_no_repair(new_pipeline, postgres, cancelled, keys):
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    postgres.update("t", 1, n=0)
    postgres.delete("t", 2)
    postgres.insert("t", id=7, n=70)
    postgres.database.execute(CANCEL.format(cancelled))

    entity = pipeline.command("verify", "--repair", expect=1).entity()
    assert sorted(each["key"] for each in entity["samples"] if not each["is_repaired"]) == keys
    assert entity["repaired"] == 3 - len(keys) == 3 - len(pipeline.differences("t"))
    assert "trigger" in entity["unrepaired"]["fix"]

    postgres.database.execute("DROP TRIGGER cancel ON t")
    total = pipeline.text("verify", "--repair").stdout.splitlines()[-1]
    assert total.startswith("Total: 1 of 1 table equal; 3 rows")
    assert total.endswith(f"{len(keys)} repaired.")


def test_a_repair_of_a_table_with_no_key_is_read_back(new_pipeline, source, postgres):
    source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL")
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running():
        postgres.delete("t", 2)
        assert pipeline.command("verify", "--repair").entity()["repaired"] == 1
        postgres.delete("t", 2)
        postgres.database.execute(
            CANCEL.format("INSERT").replace("EACH ROW", "EACH ROW WHEN (NEW.id = 2)")
        )
        assert pipeline.command("verify", "--repair", expect=1).entity()["repaired"] == 0


def test_a_repair_says_what_went_to_quarantine(new_pipeline, postgres):
    pipeline = new_pipeline(postgres, {"table": "t", "on_bad_row": "quarantine"})
    pipeline.sync()
    postgres.delete("t", 3)
    postgres.database.execute("ALTER TABLE t ADD CHECK (n < 25)")
    report = pipeline.text("verify", "--repair", expect=1).stdout
    assert "refused 1, now in quarantine" in report
    assert report.splitlines()[-1] == (
        "Total: 0 of 1 table equal, 1 with differences; 3 rows, 1 missing, 1 in quarantine."
    )


def assert_follows_the_file(pipeline, source):
    """`pipeline` is running with the entities `t` and `more.*`."""
    source.execute(
        "CREATE TABLE more.fresh (id int PRIMARY KEY); INSERT INTO more.fresh VALUES (1)"
    )
    assert pipeline.command("verify")["total"]["equal"] == 2

    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    for entities, named in [
        (["t", "more.*", "u"], "public.u"),
        (["public.*", "more.*"], "public.u"),
        ([{"table": "t", "where": "id > 1"}, "more.*"], "public.t"),
    ]:
        pipeline.config["entities"] = entities
        for command in ("verify", "resync", "quarantine retry"):
            result = pipeline.command(command, expect=1)
            assert result.codes == ["pipeline.file_changed"] and named in result.complaint
        pipeline.command("verify", "more.fresh")

    pipeline.config["entities"] = ["more.*"]
    assert "public.t" in pipeline.command("verify", "--repair", expect=1).complaint


def test_a_run_with_an_older_file_refuses_what_it_would_pass_over(new_pipeline, source, postgres):
    source.execute("CREATE SCHEMA more")
    pipeline = new_pipeline(postgres, "t", "more.*")
    with pipeline.running():
        assert_follows_the_file(pipeline, source)


def test_a_hub_with_another_file_refuses_what_it_would_pass_over(on_hub, source, postgres):
    source.execute("CREATE SCHEMA more")
    assert_follows_the_file(on_hub(postgres, "t", "more.*").run().local, source)
