"""What is particular to PostgreSQL as a source."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from devtools.servers import start
from harness.database import Database
from harness.pipeline import Pipeline
from harness.program import statements_in
from harness.waiting import wait_until


def test_replication_and_select_suffice_once_a_dba_ran_what_check_prints(
    new_pipeline, source, postgres
):
    source.execute(
        """CREATE SCHEMA "Sales";
           CREATE TABLE "Sales".t (id int PRIMARY KEY, n int, big text);
           ALTER TABLE "Sales".t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO "Sales".t VALUES (1, 1, repeat('x', 9000))"""
    )
    role, url = source.create_role()
    pipeline = new_pipeline(postgres, '"Sales".t')
    pipeline.config["source"] = url
    source.execute(*pipeline.command("check", expect=1).suggested_sql)

    pipeline.command("check")
    pipeline.sync()
    source.execute('UPDATE "Sales".t SET n = 2', 'ALTER TABLE "Sales".t ADD c int DEFAULT 7')
    pipeline.sync()
    pipeline.command("verify")
    powers = """SELECT rolsuper, has_database_privilege(oid, current_database(), 'CREATE'),
                       has_table_privilege(oid, '"Sales".t', 'INSERT, UPDATE, DELETE')
                FROM pg_roles WHERE rolname = %s"""
    assert source.rows(powers, [role]) == [(False, False, False)]

    pipeline.command("drop", expect=None)
    assert source.slots() == []


def test_a_named_publication_is_used_as_it_is(small_table, new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE u (LIKE t INCLUDING ALL); CREATE TABLE unpublished (LIKE t INCLUDING ALL);
           CREATE PUBLICATION "Their Pub" FOR TABLE t, u"""
    )
    pipeline = new_pipeline(postgres, "t", "unpublished")
    slot = f"own_{pipeline.name}"
    pipeline.config["source"] = {"url": source.url, "publication": "Their Pub", "slot": slot}
    assert "ADD TABLE" in pipeline.command("check", expect=1).complaint

    pipeline.config["entities"] = ["t"]
    pipeline.sync("t")
    source.execute("UPDATE t SET n = 0; INSERT INTO u TABLE t")
    pipeline.sync("t")
    assert source.leftovers() == [slot, "Their Pub"]
    pipeline.command("drop")
    assert (source.leftovers(), source.published_tables()) == (["Their Pub"], ["t", "u"])


def test_a_named_publication_that_leaves_things_out_is_named_by_check(
    small_table, new_pipeline, source, postgres
):
    publications = {
        "no_deletes": "FOR TABLE t WITH (publish = 'insert, update')",
        "some_rows": "FOR TABLE t WHERE (id > 1)",
        "some_columns": "FOR TABLE t (id, n)",
        "absent": None,
    }
    pipeline = new_pipeline(postgres, "t")
    for name, definition in publications.items():
        if definition:
            source.execute(f"CREATE PUBLICATION {name} {definition}")
        pipeline.config["source"] = {"url": source.url, "publication": name}
        checks = pipeline.command("check", expect=None)["checks"]
        assert any(name in str(c["problem"]) for c in checks if c["outcome"] != "passed"), name


@pytest.mark.parametrize("moment", ["first start", "table added"])
def test_a_copy_waits_out_an_open_transaction_and_names_it(
    small_table, new_pipeline, source, postgres, moment
):
    source.execute("CREATE TABLE other (id int PRIMARY KEY)")
    pipeline = new_pipeline(postgres, "other")
    if moment == "table added":
        pipeline.catch_up()
    pipeline.config["entities"].append("t")
    with source.connect(autocommit=False) as application:
        application.execute("UPDATE t SET v = 'before' WHERE id = 1; DELETE FROM t WHERE id = 2")
        with pipeline.spawn("--until", "caught-up") as process:
            process.wait_for_log(str(application.info.backend_pid))
            application.execute("INSERT INTO t VALUES (4, 40, 'after')")
            application.commit()
            process.wait()
    pipeline.assert_equal()


def test_a_long_transaction_arrives_when_it_commits(small_table, new_pipeline, source, postgres):
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    with source.connect(autocommit=False) as application:
        application.execute("INSERT INTO t VALUES (4, 40, 'begun first')")
        source.execute("INSERT INTO t VALUES (5, 50, 'committed first')")
        pipeline.sync()
    pipeline.sync()
    assert postgres.count("t") == 5


def test_a_transaction_larger_than_the_memory_budget(small_table, new_pipeline, source, postgres):
    pipeline = new_pipeline(postgres, "t", memory="8MB")
    pipeline.sync()
    with pipeline.running() as process:
        before = process.peak_megabytes
        # 200 MB in the log, though the rows compress well and few are left to compare.
        source.execute(
            """INSERT INTO t SELECT i, 0, repeat(md5(i::text), 640)
               FROM generate_series(10001, 20000) i;
               DELETE FROM t WHERE id > 10010"""
        )
        pipeline.wait_until_equal()
        assert process.peak_megabytes - before < 100

    # One row may be larger than the budget too.
    source.execute(
        """INSERT INTO t SELECT i, 0, repeat(md5(i::text), 40) FROM generate_series(10, 8000) i;
           INSERT INTO t VALUES (4, 0, repeat('x', 9000000));
           UPDATE t SET n = 1 WHERE id < 100"""
    )
    pipeline.sync()


def test_a_logical_key_must_be_in_the_replica_identity(new_pipeline, source, postgres):
    source.execute("CREATE TABLE t (a int, b int, v text); INSERT INTO t VALUES (1, 1), (1, 2)")
    pipeline = new_pipeline(postgres, {"table": "t", "key": ["a", "b"]})
    refused = pipeline.catch_up(expect=1)
    assert source.leftovers() == []
    source.execute(*refused.suggested_sql)
    pipeline.sync(key=["a", "b"])
    source.execute("UPDATE t SET b = 3 - b, v = b", "UPDATE t SET a = 2 WHERE b = 1")
    pipeline.sync(key=["a", "b"])


def test_a_partition_with_no_identity_takes_updates(new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY HASH (id);
           CREATE TABLE leaf PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);
           ALTER TABLE leaf REPLICA IDENTITY NOTHING;
           INSERT INTO t VALUES (1, 1)"""
    )
    pipeline = new_pipeline(postgres, "t")
    warning = pipeline.command("check").warning("postgres.copied_again")
    assert "leaf" in warning["cause"]
    pipeline.sync()
    source.execute("UPDATE t SET n = 2")
    pipeline.sync()
    source.execute(*statements_in(warning), "UPDATE t SET n = 3")
    pipeline.sync()


def test_a_table_that_loses_its_key_leaves_the_publication(
    small_table, new_pipeline, source, postgres
):
    pipeline = new_pipeline(postgres, "t")
    with pipeline.running():
        source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey")
        wait_until(lambda: not source.published_tables(), "the table is no longer published")
        source.execute("DELETE FROM t WHERE id = 1", "ALTER TABLE t ADD PRIMARY KEY (id)")
        pipeline.wait_until_equal()


def test_a_child_with_no_identity_is_not_published(small_table, new_pipeline, source, postgres):
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (9)")
    refusal = pipeline.catch_up(expect=1)
    source.execute("UPDATE t SET n = 0", *refusal.suggested_sql)
    pipeline.sync("t")


def test_row_security_never_thins_a_copy_silently(small_table, new_pipeline, source, postgres):
    role, url = source.create_role()
    source.execute(
        f"""GRANT SELECT ON t TO {role};
            ALTER TABLE t ENABLE ROW LEVEL SECURITY;
            CREATE POLICY few ON t USING (id = 1)"""
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.config["source"] = url
    source.execute(*pipeline.copy(expect=1).suggested_sql)
    pipeline.copy()
    pipeline.assert_equal()


def test_what_has_no_log_is_refused(new_pipeline, source, postgres):
    source.execute(
        "CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY); CREATE VIEW outlook AS SELECT 1 AS id"
    )
    complaint = new_pipeline(postgres, "scratch", "outlook").command("check", expect=1).complaint
    assert "scratch" in complaint
    assert "outlook" in complaint


def test_a_database_in_another_encoding(servers, tmp_path, postgres, mongodb):
    with Database(servers.source(), "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0") as source:
        source.execute("CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('café')")
        pipeline = Pipeline(tmp_path, source, {"postgres": postgres, "mongodb": mongodb}, ["t"])
        pipeline.sync()
        source.execute("UPDATE t SET k = 'Ångström'")
        pipeline.sync()


def test_a_logical_key_that_is_made_unique_keeps_the_remaining_row(new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE t (id int NOT NULL, v text); ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES (2, 'kept'), (2, 'twin')"""
    )
    pipeline = new_pipeline(postgres, {"table": "t", "key": ["id"]})
    assert "id=2" in pipeline.catch_up(expect=1).complaint
    source.execute("DELETE FROM t WHERE v = 'twin'; ALTER TABLE t ADD PRIMARY KEY (id)")
    pipeline.sync()
    assert postgres.rows("t", "id", "v") == [(2, "kept")]


@pytest.fixture
def partitioned(source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, pin text) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
           INSERT INTO t VALUES (1, 'hunter2')"""
    )


def test_a_partition_that_changed_while_it_was_detached(
    partitioned, new_pipeline, source, postgres
):
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    source.execute(
        "ALTER TABLE t DETACH PARTITION low",
        "UPDATE low SET pin = 'unlogged'",
        "ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)",
    )
    assert not pipeline.sync().entity()["resync_reason"]


def test_a_mask_follows_a_rename_that_comes_with_a_new_partition(
    partitioned, new_pipeline, source, postgres
):
    pipeline = new_pipeline(postgres, {"table": "t", "columns": {"pin": {"mask": {"fixed": "*"}}}})
    pipeline.catch_up()
    source.execute(
        "ALTER TABLE t RENAME pin TO old_pin; ALTER TABLE t ADD pin text",
        "CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)",
    )
    pipeline.catch_up()
    assert postgres.rows("t", "id", "old_pin", "pin") == [(1, "*", None)]


def test_of_several_hosts_no_standby_is_taken(new_pipeline, postgres):
    with start("postgres") as standby:
        standby.stop()
        (standby.folder / "data/standby.signal").touch()
        standby.start()
        host = urlsplit(standby.url).netloc.rpartition("@")[2]
        pipeline = new_pipeline(postgres, "t")
        pipeline.config["source"] = standby.url.replace(host, f"{host},{host}")
        assert "hot standby" in pipeline.copy(expect=1).complaint


def test_repair_spares_a_row_whose_commit_waits_for_a_standby(tmp_path, postgres):
    settings = {"synchronous_standby_names": "absent", "synchronous_commit": "local"}
    with start("postgres", settings=settings) as server, Database(server) as source:
        source.execute("CREATE TABLE t (id int PRIMARY KEY)")
        pipeline = Pipeline(tmp_path, source, postgres, ["t"])
        with pipeline.running() as process, ThreadPoolExecutor(2) as background:
            try:
                background.submit(
                    source.execute, "SET synchronous_commit = on", "INSERT INTO t VALUES (1)"
                )
                wait_until(lambda: postgres.count("t") == 1, "the row has arrived")
                repair = background.submit(pipeline.command, "verify", "--repair")
                process.wait_for_log("Waiting for transactions")
            finally:
                source.execute(
                    "SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                    "WHERE wait_event = 'SyncRep'"
                )
            assert repair.result().entity()["extra"] == 0
        pipeline.assert_equal()
