"""Redshift: standard writes, bulk loads and their options, and what each fault does to them."""

import re
from itertools import accumulate

import pytest

from harness.load import Load, create_busy_table
from harness.program import text_of
from harness.tables import Table
from harness.targets.redshift import connect
from harness.waiting import wait_until

APPENDING = {"staging_schema": "Staging", "alter_table_append": True}


@pytest.fixture
def redshift(redshift_standin):
    redshift_standin.method = "bulk"
    return redshift_standin


@pytest.fixture
def pipeline(new_pipeline, source, redshift):
    create_busy_table(source, "t", 100)
    return new_pipeline(redshift, "t")


def update_all(pipeline):
    pipeline.source.execute("UPDATE t SET n = n + 1")
    return pipeline.sync()


def requests(redshift, method, kind="s3", table="public.t"):
    """The paths of those for the entity's files, which leaves out the probe."""
    paths = (event.split()[1] for event in redshift.events(kind, method))
    return [path for path in paths if f"/{table}/" in path]


def uploads(redshift, table="public.t"):
    """How the name of each ends."""
    paths = requests(redshift, "PUT", table=table)
    return sorted(path.partition(f"/{table}/")[2].partition(".")[2] for path in paths)


def copies(redshift):
    return [copy for copy in redshift.events("sql", "COPY") if "/public.t/" in copy]


def appends(redshift):
    return sum(" APPEND FROM " in each for each in redshift.events("sql", "ALTER TABLE"))


def prepare_to_append(pipeline, redshift):
    """Makes what the copy needs, so that the next faults strike the load itself."""
    redshift.execute("CREATE SCHEMA staging", "CREATE TABLE t (id int, n int, note varchar(max))")
    pipeline.set_target(**APPENDING)


def test_a_bulk_load_is_one_transaction_and_its_file_is_deleted(pipeline, source, redshift):
    pipeline.sync()
    redshift.reset()
    source.execute("UPDATE t SET n = 1 WHERE id < 50; DELETE FROM t WHERE id > 90")
    assert pipeline.sync().warnings == []

    (path,) = requests(redshift, "PUT")
    folder = f"/rowtide/{redshift.settings['s3_prefix']}/{pipeline.name}/public.t/"
    assert re.fullmatch(re.escape(folder) + r"\w+\.0\.csv\.gz", path)
    assert requests(redshift, "DELETE") == [path]
    assert redshift.files() == []
    verbs = " ".join(statement.split()[0] for statement in redshift.events("sql"))
    assert verbs.count("BEGIN CREATE COPY SELECT DELETE INSERT DROP COMMIT") == 1
    assert copies(redshift)[0].endswith("COMPUPDATE OFF STATUPDATE OFF")


def test_with_no_bucket_writes_are_standard(pipeline, redshift):
    pipeline.set_target(url=redshift.url_with(**dict.fromkeys(redshift.settings)))
    pipeline.sync().warning("redshift.bulk_fallback")
    redshift.method = None
    assert update_all(pipeline).warnings == []
    assert redshift.events("s3") == redshift.events("sql", "COPY") == []
    assert len(redshift.events("sql", "CREATE TEMP TABLE")) == 2


def test_auto_goes_by_the_size_of_the_batch(pipeline, source, redshift):
    redshift.method = None
    pipeline.sync()
    assert len(copies(redshift)) == 1
    source.execute("UPDATE t SET n = 1 WHERE id < 10")
    pipeline.sync()
    assert len(copies(redshift)) == 1


@pytest.mark.parametrize("limit", [{"slice_from_rows": 100}, {"slice_from_bytes": "3kB"}], ids=str)
def test_a_large_load_is_cut_into_slices_with_a_manifest(pipeline, source, redshift, limit):
    pipeline.set_target(**limit, compupdate=True, statupdate=True)
    pipeline.sync()
    assert uploads(redshift) == [*(f"{number}.csv.gz" for number in range(4)), "manifest"]
    (copy,) = copies(redshift)
    assert " MANIFEST " in copy
    assert copy.endswith("COMPUPDATE ON STATUPDATE ON")
    assert redshift.files() == []

    redshift.reset()
    source.execute("UPDATE t SET n = 1 WHERE id < 10")
    pipeline.sync()
    assert uploads(redshift) == ["0.csv.gz"]


@pytest.mark.long
@pytest.mark.parametrize(("rows", "files"), [(199_999, 1), (200_000, 5)])
def test_a_load_is_large_from_200_000_rows(from_documents, documents, redshift, rows, files):
    """MongoDB fills a batch to its limit, where PostgreSQL would begin with a small one."""
    documents["t"].insert_many({"_id": n} for n in range(rows))
    one_batch = {"copy": {"batch_rows": rows, "batch_bytes": "32MB"}}
    pipeline = from_documents(redshift, "t", memory="1GB", defaults=one_batch)
    pipeline.config["source"] = {"url": documents.url, "chunk_size": 10 * rows}
    pipeline.catch_up()
    copied = redshift.read(Table(documents.name, "t"))
    assert sorted(row["_id"] for row in copied) == list(range(rows))
    assert len(uploads(redshift, f"{documents.name}.t")) == files


def test_four_uploads_run_at_once(pipeline, redshift):
    pipeline.set_target(slice_from_rows=1, slices=10)
    redshift.switch_on("s3_slow MILLISECONDS 150")
    pipeline.sync()
    steps = [
        {"s3": 1, "s3 answer": -1}.get(kind, 0) for kind, _ in redshift.query("STANDIN EVENTS")
    ]
    assert len(uploads(redshift)) == 11
    assert max(accumulate(steps)) == 4


def test_a_large_file_goes_in_parts_and_a_failed_completion_is_noticed(
    new_pipeline, source, redshift
):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, noise bytea);
           INSERT INTO t SELECT i, string_agg(sha512(int4send(i * 1000 + j)), '')
           FROM generate_series(1, 90) i, generate_series(1, 1000) j GROUP BY i"""
    )
    pipeline = new_pipeline(redshift, "t", memory="1GB", defaults={"copy": {"batch_bytes": "20MB"}})
    pipeline.set_target(s3_part_size="5MB")
    redshift.switch_on("s3_error_in_200 TIMES 1")
    pipeline.sync()
    assert [path.count("partNumber") for path in requests(redshift, "PUT")] == [1, 1]
    assert len(requests(redshift, "POST")) == 3
    assert redshift.files() == []


def test_a_busy_s3_is_asked_again_without_a_new_load(pipeline, redshift):
    redshift.switch_on("s3_unavailable EVERY 2")
    assert pipeline.sync().warnings == []
    first, second = requests(redshift, "PUT")
    assert first == second
    redshift.reset()
    assert redshift.files() == []


def test_files_that_cannot_be_deleted_are_a_warning(pipeline, redshift):
    redshift.switch_on("s3_denied_delete")
    for result in (pipeline.command("check"), pipeline.sync()):
        assert "lifecycle rule" in result.warning("s3.cannot_delete")["fix"]
    assert any("/public.t/" in file for file in redshift.files())


def test_a_short_load_is_never_applied(pipeline, source, redshift):
    with pipeline.running() as process:
        redshift.switch_on("short_load")
        source.execute("UPDATE t SET n = 1")
        process.wait_for_log("It loaded 99 rows of 100.")
        assert set(redshift.rows("t", "n")) == {(0,)}
        redshift.reset()
        pipeline.wait_until_equal()
    assert redshift.files() == []


def test_a_failed_copy_shows_its_load_errors_and_names_the_row(pipeline, source, redshift):
    # Redshift keeps nineteen digits in 64 bits, and only the server knows.
    redshift.execute("CREATE TABLE t (id int, n numeric(19), note varchar(max))")
    source.execute("ALTER TABLE t ALTER n TYPE numeric(19); UPDATE t SET n = 1e19 - 1 WHERE id = 7")
    pipeline.set(on_bad_row="quarantine")
    pipeline.catch_up(expect=3)
    (row,) = pipeline.quarantined()
    assert row["key"] == "id=7"
    assert "Line 1, column n: error 1207" in text_of(row["problem"])
    pipeline.assert_equal(where="id <> 7")
    assert redshift.files() == []


@pytest.mark.parametrize("fault", ["conflict TIMES 2", "lost_commit TIMES 1"])
def test_a_write_that_is_run_again_leaves_no_key_twice(pipeline, source, redshift, fault):
    with pipeline.running():
        redshift.switch_on(fault)
        source.execute("INSERT INTO t SELECT i, i FROM generate_series(101, 200) i")
        wait_until(lambda: len(copies(redshift)) > 2, "the batch is loaded again")
        pipeline.command("verify")
    pipeline.sync()
    assert redshift.files() == []


@pytest.mark.parametrize(
    "fault", ["conflict TIMES 2", "lost_commit TIMES 1", "lost_commit EVERY 2 TIMES 1"]
)
def test_an_append_that_is_cut_short_leaves_no_key_twice(pipeline, redshift, fault):
    prepare_to_append(pipeline, redshift)
    redshift.switch_on(fault)
    pipeline.sync()
    assert set(redshift.events("fault")) == {fault.split()[0]}
    assert appends(redshift) == 1
    assert redshift.tables(staging=True) == redshift.files() == []


def test_a_killed_process_s_commit_cannot_land_after_a_newer_write(pipeline, source, redshift):
    with pipeline.running() as process:
        redshift.switch_on("slow_commit TIMES 1 MILLISECONDS 2000")
        source.execute("INSERT INTO t VALUES (101, 1)")
        wait_until(lambda: redshift.events("fault"), "the commit is under way")
        process.kill()
    source.execute("UPDATE t SET n = 2 WHERE id = 101")
    pipeline.catch_up()
    redshift.execute("BEGIN", "LOCK t", "COMMIT")  # Waits for it, if Rowtide has not.
    pipeline.assert_equal()


def test_only_a_copy_is_appended(pipeline, source, redshift):
    pipeline.set_target(**APPENDING)
    pipeline.set(dist_key="id", sort_key=["n"])
    pipeline.sync()
    assert appends(redshift) == 1
    update_all(pipeline)
    source.execute("INSERT INTO t VALUES (101, 1), (102, 2)")
    assert pipeline.sync().warnings == []
    assert appends(redshift) == 1
    assert all(copy.startswith('COPY "staging".') for copy in copies(redshift))
    assert redshift.tables(staging=True) == []


def test_a_refused_append_becomes_an_insert(pipeline, redshift):
    redshift.execute("CREATE TABLE t (id int, n int, note varchar(max))")
    _, url = redshift.create_user(
        f"CREATE ON DATABASE {redshift.name}", "SELECT, INSERT, DELETE ON TABLE t"
    )
    pipeline.set_target(url=url, **APPENDING)
    pipeline.sync().warning("redshift.append_refused")
    assert redshift.tables(staging=True) == []


def test_appending_needs_a_staging_schema(pipeline):
    pipeline.set_target(alter_table_append=True)
    assert pipeline.command("check", expect=1).codes == ["redshift.bad_setting"]


def test_drop_removes_the_staging_table_of_an_interrupted_append(pipeline, redshift):
    prepare_to_append(pipeline, redshift)
    redshift.switch_on("slow_commit TIMES 1 MILLISECONDS 500")
    with pipeline.spawn() as process:
        wait_until(lambda: redshift.events("fault"), "the commit is under way")
        process.kill()
    wait_until(lambda: redshift.tables(staging=True), "the commit has landed")
    (left,) = redshift.tables(staging=True)
    assert left in " ".join(pipeline.command("drop")["removed"])
    assert (redshift.tables(staging=True), redshift.count("t")) == ([], 0)


def test_live_changes_gather_but_a_backlog_and_a_verify_do_not_wait(pipeline, source, redshift):
    pipeline.set_target(commit_interval="1h")
    with pipeline.running():
        source.execute("UPDATE t SET n = 1")
        pipeline.wait_until_equal()
        with Load(source, ["t"], range(100)) as load:
            load.wait_for_commits(30)
        source.wait_until_slot_passes_now()
        assert len(copies(redshift)) == 2
        pipeline.command("verify")
        assert len(copies(redshift)) == 3

    source.execute(*(f"UPDATE t SET n = {n}" for n in range(5)))
    pipeline.set(changes={"batch_rows": 50})
    pipeline.sync()


def test_changes_that_have_gathered_are_written_when_the_interval_ends(pipeline, source):
    pipeline.set_target(commit_interval="500ms")
    with pipeline.running():
        for _ in range(2):
            source.execute("UPDATE t SET n = n + 1")
            pipeline.wait_until_equal()


@pytest.mark.parametrize(
    ("settings", "locks"),
    [({}, 2), ({"lock_diagnostics_rows": 1}, 1), ({"lock_diagnostics": False}, 0)],
    ids=str,
)
def test_a_slow_commit_is_a_warning_that_lists_the_locks(
    pipeline, source, redshift, settings, locks
):
    pipeline.set_target(slow_commit_warning="900ms", **settings)
    with pipeline.running() as process, connect(redshift.admin_url) as holder:
        redshift.switch_on("slow_commit TIMES 1 MILLISECONDS 1500")
        holder.execute("BEGIN")
        holder.execute("SELECT count(*) FROM t")
        (pid,) = holder.execute("SELECT pg_backend_pid()").fetchone()
        source.execute("UPDATE t SET n = 1")
        process.wait_for_log("Applying a batch to public.t took")
        cause = process.stop().warning("redshift.slow_commit")["cause"]
    assert cause.count("pid ") == locks
    assert (f"pid {pid} of admin holds" in cause) is (locks > 0)


def test_a_start_that_waits_for_a_lock_names_its_holder(pipeline, redshift):
    pipeline.sync()
    pipeline.set_target(lock_timeout="1s")
    with connect(redshift.admin_url) as holder:
        holder.execute("BEGIN")
        holder.execute("LOCK t")
        (pid,) = holder.execute("SELECT pg_backend_pid()").fetchone()
        with pipeline.spawn() as process:
            process.wait_for_log(f"pid {pid} of admin holds")
            holder.execute("ROLLBACK")
            process.wait_for_log("is active")
