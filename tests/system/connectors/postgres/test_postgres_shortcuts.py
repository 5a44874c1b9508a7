"""The work that a PostgreSQL target is spared: an index during its load, and unchanged values."""

import pytest

from harness.waiting import wait_until

CONSTRAINTS = """SELECT conname FROM pg_constraint
                 WHERE conrelid = to_regclass('public.t') AND contype <> 'n'"""
LARGE_VALUE = (
    "(SELECT string_agg(md5(random()::text || id || i), '') FROM generate_series(1, 400) i)"
)


def create_two_chunks(source, key="int"):
    source.execute(
        f"""CREATE TABLE t (id {key} PRIMARY KEY, v text) WITH (fillfactor = 10);
            INSERT INTO t SELECT n, repeat('v', 700) FROM generate_series(1, 4500) n"""
    )


def record_alterations(postgres, then=""):
    postgres.database.execute(
        f"""CREATE TABLE altered (statement text);
            CREATE FUNCTION record() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
              INSERT INTO public.altered VALUES (current_query()); {then}
            END $$;
            CREATE EVENT TRIGGER record ON ddl_command_start WHEN TAG IN ('ALTER TABLE')
              EXECUTE FUNCTION record()"""
    )


@pytest.mark.parametrize("run", ["catch_up", "copy"])
def test_a_large_new_table_gets_its_key_after_its_rows(new_pipeline, source, postgres, run):
    create_two_chunks(source)
    record_alterations(postgres)
    pipeline = new_pipeline(postgres, "t")
    getattr(pipeline, run)()
    pipeline.assert_equal()
    assert "ADD PRIMARY KEY" in postgres.database.values("TABLE altered")[-1]
    assert postgres.database.values(CONSTRAINTS) == ["t_pkey"]


@pytest.mark.parametrize("why", ["exists", "text key", "published"])
def test_other_tables_keep_their_key_throughout(new_pipeline, source, postgres, why):
    create_two_chunks(source, "text" if why == "text key" else "int")
    if why == "exists":
        postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    if why == "published":
        postgres.database.execute("CREATE PUBLICATION onward FOR ALL TABLES")
    record_alterations(postgres)
    if why == "published":
        postgres.database.execute("ALTER TABLE altered REPLICA IDENTITY FULL", "TRUNCATE altered")
    new_pipeline(postgres, "t").sync()
    assert postgres.database.values("TABLE altered") == []


def test_a_key_that_a_crash_left_unbuilt_is_built_over_repeated_rows(
    new_pipeline, source, postgres
):
    create_two_chunks(source)
    target = postgres.database
    record_alterations(postgres, "PERFORM pg_advisory_xact_lock(7) FROM public.t LIMIT 1;")
    pipeline = new_pipeline(postgres, "t")
    waiting = "SELECT count(*) FROM pg_locks WHERE objid = 7 AND NOT granted"
    with target.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(7)")
        with pipeline.spawn() as process:
            wait_until(lambda: target.value(waiting), "the key to be built")
            process.kill()
    assert target.values(CONSTRAINTS) == ["rowtide_key_pending"]

    # As if the copy had read these rows on both sides of an update that moved them.
    source.execute("UPDATE t SET v = 'new' WHERE id <= 3")
    target.execute("INSERT INTO t SELECT id, 'new' FROM t WHERE id <= 3")
    pipeline.sync()
    assert target.values(CONSTRAINTS) == ["t_pkey"]
    assert postgres.count("t") == 4500


@pytest.fixture
def with_large_values(new_pipeline, source, postgres):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, a text, b text)",
        f"INSERT INTO t SELECT id, 0, {LARGE_VALUE}, {LARGE_VALUE} FROM generate_series(1, 6) id",
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    return pipeline


def stored_large_values(postgres):
    toast = postgres.database.value(
        "SELECT reltoastrelid::regclass::text FROM pg_class WHERE oid = 't'::regclass"
    )
    return set(postgres.database.values(f"SELECT chunk_id FROM {toast}"))


def test_an_update_leaves_large_values_where_they_are(with_large_values, source, postgres):
    before = stored_large_values(postgres)
    source.execute(
        "UPDATE t SET n = 1",
        f"UPDATE t SET a = {LARGE_VALUE} WHERE id = 1",
        "UPDATE t SET b = NULL WHERE id = 2",
        "UPDATE t SET n = 2 WHERE id < 4",
    )
    with_large_values.sync()
    assert len(before) == 12
    assert len(before & stored_large_values(postgres)) == 10


def test_a_row_that_the_target_lacks_is_looked_up(with_large_values, source, postgres):
    postgres.database.execute("DELETE FROM t WHERE id = 3")
    source.execute("UPDATE t SET n = 1")
    with_large_values.sync()


def test_a_discarded_row_is_not_half_mended(with_large_values, source, postgres):
    pipeline = with_large_values
    pipeline.set(on_bad_row="quarantine")
    postgres.database.execute("ALTER TABLE t ADD CHECK (n >= 0)")
    source.execute(f"UPDATE t SET n = -1, a = {LARGE_VALUE} WHERE id = 1")
    pipeline.catch_up(expect=None)
    assert len(pipeline.quarantined()) == 1
    pipeline.command("quarantine discard")
    source.execute("UPDATE t SET n = 1 WHERE id = 1")
    pipeline.sync()
