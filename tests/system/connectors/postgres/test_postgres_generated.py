"""The log leaves generated columns out, and their rows must still show no later transaction."""

import pytest

ACCOUNTS = """
    CREATE TABLE accounts (
        id int PRIMARY KEY, n int, "Owner's name" varchar(9) COLLATE "C", ratio float8, at date,
        pad text,
        doubled numeric(12, 2) GENERATED ALWAYS AS (n * 2.005) STORED,
        words tsvector GENERATED ALWAYS AS (to_tsvector('english', "Owner's name")) STORED,
        is_early boolean GENERATED ALWAYS AS ("Owner's name" < 'a') STORED,
        third real GENERATED ALWAYS AS (ratio / 3) STORED,
        next_day date GENERATED ALWAYS AS (at + 1) STORED,
        one int GENERATED ALWAYS AS (1) STORED) {}"""
PARTITION = "PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF accounts DEFAULT"


@pytest.mark.parametrize("layout", ["", PARTITION], ids=["plain", "partitioned"])
def test_a_row_is_written_as_its_transaction_left_it(source, postgres, new_pipeline, layout):
    source.execute(ACCOUNTS.format(layout))
    pipeline = new_pipeline(postgres, "accounts")
    pipeline.set(changes={"batch_rows": 1})
    pipeline.sync()
    postgres.database.execute(
        """CREATE TABLE seen (n int, doubled numeric);
           CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO public.seen VALUES (new.n, new.doubled); RETURN NULL; END';
           CREATE TRIGGER note AFTER INSERT OR UPDATE ON accounts
             FOR EACH ROW EXECUTE FUNCTION note()"""
    )
    source.execute(
        "INSERT INTO accounts VALUES (1, 200, 'Zoë runs', 0.1, '2024-02-28')",
        "INSERT INTO accounts VALUES (2)",
    )
    # Large enough to end a journal entry, so that the two versions are not folded into one.
    source.execute(
        "INSERT INTO accounts (id, pad) SELECT i, repeat('x', 1500) FROM generate_series(9, 999) i",
        "UPDATE accounts SET n = 400 WHERE id = 1",
    )
    pipeline.sync()
    assert postgres.database.value("SELECT count(*) FROM seen WHERE (n, doubled) = (200, 401)") == 1
    assert postgres.database.value("SELECT doubled FROM accounts WHERE id = 1") == 802


def test_a_users_function_is_not_run(source, postgres, new_pipeline):
    source.execute(
        """CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
             IF current_setting('application_name') = 'rowtide' THEN RETURN -1; END IF;
             RETURN n * 2; END $$;
           CREATE TABLE t (id int PRIMARY KEY, n int GENERATED ALWAYS AS (twice(id)) STORED)"""
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (4)")
    pipeline.sync()
    assert postgres.database.value("SELECT n FROM t") == 8


@pytest.mark.parametrize("rule", [{"skip": True}, {"mask": {"fixed": "x"}}], ids=["skip", "mask"])
def test_it_may_read_a_hidden_column(source, postgres, new_pipeline, rule):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, secret text,
                           n int GENERATED ALWAYS AS (length(secret)) STORED)"""
    )
    pipeline = new_pipeline(postgres, {"table": "t", "columns": {"secret": rule}})
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (1, 'seven..')")
    pipeline.catch_up()
    assert postgres.database.value("SELECT n FROM t") == 7
