"""Readers of a target see only states that the source had, and failures stay local."""

import random
from contextlib import ExitStack

import pytest

from harness.auditor import Auditor
from harness.faults.bank import BALANCED, BOOKS, WITH_TRANSACTIONS, Bank
from harness.program import Process
from harness.targets import TARGETS
from harness.waiting import eventually, wait_until


@pytest.fixture(
    params=[pytest.param(n, marks=[pytest.mark.long] * (n == "mysql8")) for n in WITH_TRANSACTIONS]
)
def sql(request, servers):
    with TARGETS[request.param](servers.target(request.param)) as fresh:
        yield fresh


def has(target, table, *rows):
    def check():
        assert list(map(tuple, target.rows(table, "id", "n"))) == list(rows)

    eventually(check)


def create_tables(source, count):
    names = [f"t{number}" for number in range(count)]
    source.execute(";".join(f"CREATE TABLE {name} (id int PRIMARY KEY, n int)" for name in names))
    return names


def test_the_books_always_balance(source, new_pipeline, sql, seed):
    bank = Bank(source, random.Random(seed))
    with new_pipeline(sql, "public.*").running(active=4), Auditor(sql, BOOKS) as auditor:
        for _ in range(15):
            source.execute(*(";".join(bank.transfer()) for _ in range(10)))
            auditor.wait_for_read()
        wait_until(lambda: not bank.differences(sql), "the target has every transfer")
    assert auditor.answers == {BALANCED}


def test_a_transaction_of_many_batches_and_a_truncate_are_seen_whole(source, new_pipeline, sql):
    fill = "INSERT INTO t SELECT i, {}, repeat('x', 1000) FROM generate_series(1, 2000) i"
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n int, v text)", fill.format(0))
    pipeline = new_pipeline(sql, "t")
    pipeline.set(changes={"batch_rows": 300})
    query = "SELECT count(*), min(n), max(n) FROM t"
    with pipeline.running(), Auditor(sql, query) as auditor:
        auditor.wait_for_read()
        for n, change in enumerate(["UPDATE t SET n = 1", f"TRUNCATE t; {fill.format(2)}"], 1):
            source.execute(change)
            wait_until(lambda n=n: (2000, n, n) in auditor.answers, "the change is seen")
    assert auditor.answers == {(2000, n, n) for n in range(3)}


@pytest.mark.parametrize(
    "sql", ["postgres", pytest.param("mariadb", marks=pytest.mark.long)], indirect=True
)
def test_a_transaction_larger_than_the_memory_budget(source, new_pipeline, sql):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE u (LIKE t INCLUDING ALL)"
    )
    pipeline = new_pipeline(sql, "t", "u", memory="32MB")
    query = "SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM u)"
    with pipeline.running(active=2) as process, Auditor(sql, query, pause=0.1) as auditor:
        auditor.wait_for_read()
        before = process.peak_megabytes
        source.execute(
            """INSERT INTO t SELECT i, repeat(md5(i::text), 50) FROM generate_series(1, 50000) i;
               INSERT INTO u TABLE t"""
        )
        wait_until(lambda: (50000, 50000) in auditor.answers, "the transaction is seen")
        assert process.peak_megabytes - before < 80  # It has 160 MB.
    assert auditor.answers == {(0, 0), (50000, 50000)}


def test_locked_tables_are_left_behind_and_rejoin(source, new_pipeline, postgres):
    *locked, free = names = create_tables(source, 9)
    pipeline = new_pipeline(postgres, "public.*")
    with pipeline.running(active=9) as process:
        with postgres.database.connect(autocommit=False) as locker:
            locker.execute(f"LOCK TABLE {', '.join(locked)}")
            source.execute(";".join(f"INSERT INTO {name} VALUES (1, 1)" for name in names))
            has(postgres, free, (1, 1))
            process.wait_for_log("entity.out_of_step", times=8)
        pipeline.wait_until_equal()
        process.wait_for_log("in step with the others again", times=8)
        assert all(entity["in_step"] for entity in process.stop().entities())


def test_a_locked_table_holds_up_no_other_on_mariadb(source, new_pipeline, mariadb):
    locked, free = create_tables(source, 2)
    pipeline = new_pipeline(mariadb, locked, free)
    with pipeline.running(active=2):
        with mariadb.connect() as locker, locker.cursor() as cursor:
            cursor.execute(f"LOCK TABLES {locked} WRITE")
            source.execute(f"INSERT INTO {locked} VALUES (1, 1); INSERT INTO {free} VALUES (1, 1)")
            has(mariadb, free, (1, 1))
        pipeline.wait_until_equal()


def test_strict_waits_for_a_table_in_trouble(source, new_pipeline, postgres):
    bad, good = create_tables(source, 2)
    pipeline = new_pipeline(postgres, bad, good)
    pipeline.set_target(atomicity="strict")
    pipeline.sync()
    postgres.forbid_negative(bad, "n")
    source.execute(f"INSERT INTO {bad} VALUES (1, -1); INSERT INTO {good} VALUES (1, 1)")
    result = pipeline.catch_up(expect=1)
    assert result.entity(good)["problem"]["code"] == "entity.waits_for_group"
    assert postgres.count(good) == 0
    postgres.allow_negative(bad)
    pipeline.sync()


def test_table_lets_each_commit_alone(source, new_pipeline, postgres):
    locked, free = create_tables(source, 2)
    pipeline = new_pipeline(postgres, locked, free)
    pipeline.set_target(atomicity="table")
    with pipeline.running(active=2) as process:
        with postgres.database.connect(autocommit=False) as locker:
            locker.execute(f"LOCK TABLE {locked}")
            source.execute(f"INSERT INTO {locked} VALUES (1, 1); INSERT INTO {free} VALUES (1, 1)")
            has(postgres, free, (1, 1))
        pipeline.wait_until_equal()
        assert "entity.out_of_step" not in process.log


def test_a_target_with_no_transactions_refuses_to_promise_them(small_table, new_pipeline, mongodb):
    pipeline = new_pipeline(mongodb, "t")
    pipeline.set_target(atomicity="transaction")
    assert "config.atomicity" in pipeline.command("check", expect=None).codes


def test_an_idle_writer_on_another_table_does_not_stop_a_resync(source, new_pipeline, postgres):
    table, unrelated = create_tables(source, 2)
    source.execute(f"INSERT INTO {table} VALUES (1, 1), (2, 2)")
    pipeline = new_pipeline(postgres, table)
    with pipeline.running(), source.connect(autocommit=False) as idle:
        idle.execute(f"INSERT INTO {unrelated} VALUES (1, 1)")
        postgres.delete(table, 1)
        pipeline.command("resync", table)
        source.execute(f"UPDATE {table} SET n = 0 WHERE id = 2")
        has(postgres, table, (1, 1), (2, 0))


def test_changes_flow_while_a_resync_waits_for_a_writer(source, new_pipeline, postgres):
    (table,) = create_tables(source, 1)
    source.execute(f"INSERT INTO {table} VALUES (1, 1)")
    pipeline = new_pipeline(postgres, table)
    with pipeline.running() as process, ExitStack() as stack:
        with source.connect(autocommit=False) as idle:
            idle.execute(f"INSERT INTO {table} VALUES (9, 9)")
            stack.enter_context(Process(*pipeline.arguments("resync", table)))
            process.wait_for_log("(resync)")
            source.execute(f"INSERT INTO {table} VALUES (2, 2)")
            has(postgres, table, (1, 1), (2, 2))
        has(postgres, table, (1, 1), (2, 2), (9, 9))
