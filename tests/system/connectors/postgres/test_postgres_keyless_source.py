"""A PostgreSQL source's tables with no replica identity, and what a copy waits for."""

from harness.waiting import eventually, wait_until

VISITS = "CREATE TABLE visits (n int, page text); INSERT INTO visits VALUES (1, NULL), (1, NULL)"


def members(source):
    """The tables of the publication of all changes, and those of the publication of inserts."""
    query = """SELECT tablename FROM pg_publication_tables JOIN pg_publication USING (pubname)
               WHERE pubupdate = %s ORDER BY 1"""
    return source.values(query, [True]), source.values(query, [False])


def assert_same(source, target, table):
    query = f"SELECT r::text FROM {table} r ORDER BY 1"
    assert target.database.values(query) == source.values(query)


def versions(target, table):
    """Differs for a row that has been copied again."""
    return set(target.database.values(f"SELECT xmin::text FROM {table}"))


def test_inserts_are_followed_and_the_application_can_still_update(new_pipeline, source, postgres):
    source.execute(VISITS)
    pipeline = new_pipeline(postgres, "visits")
    warning = pipeline.command("check").warning("postgres.copied_again")
    assert 'ALTER TABLE "public"."visits" REPLICA IDENTITY FULL' in warning["fix"]
    assert source.leftovers() == []

    pipeline.catch_up()
    assert members(source) == ([], ["visits"])
    copied = versions(postgres, "visits")
    source.execute("INSERT INTO visits VALUES (2, 'a')")
    pipeline.catch_up()
    assert_same(source, postgres, "visits")
    assert copied < versions(postgres, "visits")

    with pipeline.running():
        source.execute("UPDATE visits SET page = 'b'", "DELETE FROM visits WHERE n = 2")
        eventually(lambda: assert_same(source, postgres, "visits"))
    pipeline.command("drop")
    assert source.leftovers() == []


def test_a_full_identity_needs_no_second_publication(new_pipeline, source, postgres):
    source.execute(VISITS, "ALTER TABLE visits REPLICA IDENTITY FULL")
    pipeline = new_pipeline(postgres, "visits")
    assert "postgres.copied_again" not in [w["code"] for w in pipeline.command("check").warnings]
    pipeline.catch_up()
    copied = versions(postgres, "visits")
    source.execute("DELETE FROM visits WHERE ctid = '(0,1)'")
    pipeline.catch_up()
    assert postgres.database.rows("TABLE visits") == [(1, None)]
    assert versions(postgres, "visits") == copied
    assert source.publications() == [pipeline.slot]


def test_the_second_publication_is_read_only_past_older_transactions(
    small_table, new_pipeline, source, postgres
):
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync("t")
    copied = versions(postgres, "t")
    source.execute(VISITS, "CREATE TABLE other (n int)", "UPDATE t SET n = 50 WHERE id = 1")
    pipeline.config["entities"].append("visits")
    with source.connect(autocommit=False) as older:
        older.execute("UPDATE t SET n = 60 WHERE id = 1")
        with pipeline.running() as process:
            process.wait_for_log("Waiting for transactions")
            older.commit()
            process.wait_for_log("is active", times=2)
            loaded = versions(postgres, "visits")
            source.execute("INSERT INTO visits VALUES (2, 'a')")
            eventually(lambda: assert_same(source, postgres, "visits"))
            assert "postgres.gap" not in process.log
    source.execute("INSERT INTO visits VALUES (3, 'b')")
    pipeline.sync("t")
    assert_same(source, postgres, "visits")
    assert copied < versions(postgres, "t")
    assert loaded < versions(postgres, "visits")


def test_a_table_moves_between_the_publications_with_its_identity(new_pipeline, source, postgres):
    source.execute(VISITS, "ALTER TABLE visits REPLICA IDENTITY FULL")
    pipeline = new_pipeline(postgres, "visits")
    with pipeline.running():
        for identity, expected in [("DEFAULT", ([], ["visits"])), ("FULL", (["visits"], []))]:
            source.execute(f"ALTER TABLE visits REPLICA IDENTITY {identity}")
            source.execute("INSERT INTO visits VALUES (5, 'moving')")
            wait_until(lambda expected=expected: members(source) == expected, "the table moves")
            source.execute("UPDATE visits SET n = n + 1")
            eventually(lambda: assert_same(source, postgres, "visits"))
            source.execute("INSERT INTO visits VALUES (9, 'moved')")
            eventually(lambda: assert_same(source, postgres, "visits"))


def test_partitions_may_differ_in_their_identities(new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE payment (id int NOT NULL, month int, n int) PARTITION BY LIST (month);
           CREATE TABLE keyed PARTITION OF payment (PRIMARY KEY (id)) FOR VALUES IN (1);
           CREATE TABLE whole PARTITION OF payment FOR VALUES IN (2);
           CREATE TABLE bare PARTITION OF payment FOR VALUES IN (3);
           ALTER TABLE whole REPLICA IDENTITY FULL;
           INSERT INTO payment SELECT i, i % 3 + 1, 0 FROM generate_series(1, 9) i"""
    )
    pipeline = new_pipeline(postgres, "payment")
    with pipeline.running():
        assert members(source) == (["keyed", "whole"], ["bare"])
        for change in [
            "INSERT INTO payment VALUES (10, 1, 0), (11, 2, 0), (12, 3, 0)",
            "UPDATE whole SET n = 1",
            "UPDATE keyed SET n = 2",
            "DELETE FROM bare WHERE id < 6",
            """CREATE TABLE later PARTITION OF payment FOR VALUES IN (4);
               INSERT INTO payment VALUES (13, 4, 0); UPDATE later SET n = 4""",
        ]:
            source.execute(change)
            eventually(lambda: assert_same(source, postgres, "payment"))


def test_a_dba_can_make_both_publications_from_what_check_prints(
    small_table, new_pipeline, source, postgres
):
    source.execute(VISITS)
    pipeline = new_pipeline(postgres, "t", "visits")
    _, pipeline.config["source"] = source.create_role()
    source.execute(*pipeline.command("check", expect=1).suggested_sql)
    pipeline.sync("t")
    assert members(source) == (["t"], ["visits"])
    source.execute("INSERT INTO visits VALUES (2, 'a')", "UPDATE visits SET n = 3")
    pipeline.catch_up()
    assert_same(source, postgres, "visits")


def test_a_publication_of_all_tables_needs_no_second_one(new_pipeline, source, postgres):
    source.execute(VISITS, "CREATE PUBLICATION theirs FOR ALL TABLES")
    pipeline = new_pipeline(postgres, "visits")
    pipeline.config["source"] = {"url": source.url, "publication": "theirs"}
    with pipeline.running():
        source.execute("INSERT INTO visits VALUES (2, 'a')")
        eventually(lambda: assert_same(source, postgres, "visits"))
    assert source.publications() == ["theirs"]


def test_check_warns_if_the_server_does_not_count_updates(new_pipeline, source, postgres):
    source.execute(VISITS, f"ALTER DATABASE {source.name} SET track_counts = off")
    warning = new_pipeline(postgres, "visits").command("check").warning("postgres.track_counts")
    assert "again and again" in warning["summary"]


def test_a_generated_column_arrives_though_no_key_can_look_it_up(new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE sums (n int, twice int GENERATED ALWAYS AS (2 * n) STORED);
           ALTER TABLE sums REPLICA IDENTITY FULL"""
    )
    pipeline = new_pipeline(postgres, "sums")
    is_logged = int(source.value("SHOW server_version_num")) >= 180000
    warnings = [w["summary"] for w in pipeline.command("check").warnings]
    assert ("public.sums is copied again after every change." in warnings) is not is_logged
    pipeline.catch_up()
    source.execute("INSERT INTO sums VALUES (1), (2)", "DELETE FROM sums WHERE n = 1")
    pipeline.catch_up()
    assert postgres.database.rows("TABLE sums") == [(2, 4)]


def test_a_wildcard_leaves_out_the_table_of_checkpoints(
    small_table, new_pipeline, source, postgres
):
    source.execute("CREATE TABLE _rowtide_checkpoints (entity text PRIMARY KEY, reached text)")
    new_pipeline(postgres, "public.*").sync("t")
    assert source.published_tables() == ["t"]


def test_a_copy_waits_only_for_the_writers_of_its_table(
    small_table, new_pipeline, source, postgres
):
    source.execute(
        """CREATE TABLE free (id int PRIMARY KEY); INSERT INTO free VALUES (1);
           CREATE TABLE busy (id int PRIMARY KEY) PARTITION BY RANGE (id);
           CREATE TABLE part PARTITION OF busy DEFAULT"""
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync("t")
    pipeline.config["entities"] += ["free", "busy"]
    with source.connect(autocommit=False) as writer:
        writer.execute("INSERT INTO part VALUES (1)")
        with pipeline.running(active=2) as process:
            pipeline.wait_until_equal("free")
            process.wait_for_log("Waiting for transactions")
            writer.commit()
            pipeline.wait_until_equal("busy")


def test_a_wide_backlog_finds_renamed_ones_and_partitions(new_pipeline, source, postgres):
    names = [f"t{number}" for number in range(40)]
    source.execute(
        *[f"CREATE TABLE {name} (id int PRIMARY KEY)" for name in names],
        """CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY RANGE (id);
           CREATE TABLE twig PARTITION OF tree DEFAULT""",
    )
    pipeline = new_pipeline(postgres, *names, "tree", "twig")
    pipeline.catch_up()
    source.execute(
        *[f"INSERT INTO {name} VALUES (1)" for name in [*names, "tree"]],
        "ALTER TABLE t0 RENAME TO away",
        "INSERT INTO away VALUES (2)",
        "ALTER TABLE away RENAME TO t0",
    )
    pipeline.sync()
