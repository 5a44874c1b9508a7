"""Redshift: one commit for all tables, what undoes it, and updates that lack a large value."""

from contextlib import ExitStack

import pytest

from harness.load import create_busy_table
from harness.targets.redshift import connect
from harness.waiting import wait_until

NOISE = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 300))"


@pytest.fixture
def redshift(redshift_standin):
    return redshift_standin


@pytest.fixture
def pipeline(new_pipeline, source, redshift):
    for table in "ab":
        create_busy_table(source, table, 100)
    return new_pipeline(redshift, "a", "b")


def copied(pipeline, redshift):
    pipeline.sync()
    redshift.reset()


def commits(redshift):
    return len(redshift.events("sql", "COMMIT"))


@pytest.mark.parametrize("method", ["standard", "bulk"])
def test_many_writes_to_several_tables_are_one_commit(pipeline, source, redshift, method):
    redshift.method = method
    pipeline.set_target(max_connections=1, staging_schema="staging", alter_table_append=True)
    pipeline.set(changes={"batch_rows": 20})
    copied(pipeline, redshift)
    source.execute(
        """UPDATE a SET n = 1; TRUNCATE b;
           INSERT INTO b SELECT i, i FROM generate_series(101, 200) i"""
    )
    pipeline.sync()
    assert len(redshift.events("sql", 'INSERT INTO "public"')) >= 10
    assert commits(redshift) == 1
    assert redshift.events("sql", "TRUNCATE") == redshift.events("sql", "ALTER") == []
    assert redshift.tables(staging=True) == redshift.files() == []


def test_a_conflict_at_the_commit_has_all_tables_written_again(pipeline, source, redshift):
    copied(pipeline, redshift)
    redshift.switch_on("conflict TIMES 2")
    source.execute("UPDATE a SET n = 1; UPDATE b SET n = 1")
    assert pipeline.sync().warnings == []
    assert commits(redshift) == 2
    assert len(redshift.events("sql", 'INSERT INTO "public"')) == 4


def test_widening_commits_no_part_of_a_transaction(pipeline, source, redshift):
    source.execute("UPDATE a SET note = NULL; UPDATE b SET note = NULL")
    for table in "ab":
        redshift.execute(f"CREATE TABLE {table} (id int, n int, note varchar(4))")
    copied(pipeline, redshift)
    source.execute("UPDATE a SET note = 'longer'; UPDATE b SET note = 'longer'")
    pipeline.sync()
    assert len(redshift.events("sql", "ALTER TABLE")) == 2
    assert commits(redshift) == 1


@pytest.mark.parametrize("change", ["n = -1", "note = 'longer'"], ids=["server", "too_narrow"])
def test_a_refused_row_is_parked_and_the_rest_is_one_commit(pipeline, source, redshift, change):
    source.execute("UPDATE a SET note = NULL; UPDATE b SET note = NULL")
    for table in "ab":
        redshift.execute(f"CREATE TABLE {table} (id int, n int, note varchar(4) DEFAULT '')")
        redshift.forbid_negative(table, "n")
    pipeline.config["defaults"] = {"on_bad_row": "quarantine"}
    copied(pipeline, redshift)
    source.execute(
        ";".join(f"UPDATE {t} SET n = 1; UPDATE {t} SET {change} WHERE id = 7" for t in "ab")
    )
    pipeline.catch_up(expect=3)
    assert [row["key"] for row in pipeline.quarantined()] == ["id=7", "id=7"]
    assert commits(redshift) == 1
    for table in "ab":
        assert redshift.query(f"SELECT id FROM {table} WHERE n <> 1") == [(7,)]


def test_a_locked_table_steps_out_and_names_the_holder(pipeline, source, redshift):
    with pipeline.running(active=2) as process, connect(redshift.admin_url) as holder:
        holder.execute("BEGIN")
        holder.execute("LOCK b")
        (pid,) = holder.execute("SELECT pg_backend_pid()").fetchone()
        source.execute("UPDATE a SET n = 1; UPDATE b SET n = 1")
        wait_until(lambda: set(redshift.rows("a", "n")) == {(1,)}, "the other table goes on")
        process.wait_for_log(f"pid {pid} of admin holds")
        holder.execute("ROLLBACK")
        pipeline.wait_until_equal()


@pytest.mark.long
@pytest.mark.parametrize("starts_locked", [False, True])
def test_as_many_locked_tables_as_connections_hold_up_no_other(
    new_pipeline, source, redshift, starts_locked
):
    *locked, free = names = [f"t{number}" for number in range(9)]
    for name in names:
        create_busy_table(source, name, 1)
    pipeline = new_pipeline(redshift, "public.*")
    pipeline.set_target(max_connections=8, lock_timeout="10m")
    pipeline.sync()
    with connect(redshift.admin_url) as holder, ExitStack() as stack:
        if not starts_locked:
            stack.enter_context(pipeline.running(active=9))
        holder.execute("BEGIN")
        holder.execute(f"LOCK {', '.join(locked)}")
        if starts_locked:
            stack.enter_context(pipeline.running())
        source.execute(";".join(f"UPDATE {name} SET n = 1" for name in names))
        pipeline.wait_until_equal(free)
        holder.execute("ROLLBACK")
        pipeline.wait_until_equal()


@pytest.fixture
def large_values(source):
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, n int, body text, doc jsonb);
            INSERT INTO t SELECT i, 0, {NOISE}, jsonb_build_array({NOISE})
            FROM generate_series(1, 4) i"""
    )


def test_unchanged_values_are_taken_from_the_target(large_values, new_pipeline, source, redshift):
    redshift.execute("CREATE TABLE t (id int, n int, body varchar(max), doc super)")
    _, url = redshift.create_user("SELECT, INSERT, DELETE ON TABLE t")
    pipeline = new_pipeline(redshift, "t")
    pipeline.set_target(url=url)
    pipeline.sync()
    redshift.update("t", 1, body="only on the target")
    redshift.reset()
    source.execute(
        """UPDATE t SET n = 1; UPDATE t SET body = NULL WHERE id = 2;
           UPDATE t SET doc = '[]' WHERE id = 3"""
    )
    pipeline.catch_up()
    assert commits(redshift) == 1
    assert redshift.rows("t", "id", "n", "body")[0] == (1, 1, "only on the target")
    redshift.update("t", 1, body=source.value("SELECT body FROM t WHERE id = 1"))
    pipeline.assert_equal()


def test_a_patch_keeps_other_columns_and_a_missing_row_is_looked_up(
    large_values, new_pipeline, source, redshift
):
    pipeline = new_pipeline(redshift, "t")
    pipeline.sync()
    redshift.execute("ALTER TABLE t ADD COLUMN mine int", "UPDATE t SET mine = id")
    redshift.delete("t", 4)
    source.execute("UPDATE t SET n = 1")
    pipeline.catch_up()
    assert redshift.rows("t", "id", "n", "mine") == [(1, 1, 1), (2, 1, 2), (3, 1, 3), (4, 1, None)]
    pipeline.command("verify")
