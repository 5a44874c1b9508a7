"""Partitions and children that come and go. conformance/test_least_cure.py has every target."""

import signal

import pytest

from harness.released import assert_went_on, the_release
from harness.sites import APRIL, MONTHLY, april_rows, assert_read, pages_read
from harness.waiting import wait_until

FAMILY = """
    CREATE TABLE t (id int PRIMARY KEY, v text);
    CREATE TABLE c (own text DEFAULT 'only here', PRIMARY KEY (id)) INHERITS (t)"""
FAMILY_ROWS = """
    INSERT INTO t VALUES (0, 'parent');
    INSERT INTO c SELECT n, 'child' FROM generate_series(1, 1000) n"""
FAMILY_CHANGES = (
    "UPDATE t SET v = 'changed' WHERE id IN (0, 1)",
    "DELETE FROM t WHERE id BETWEEN 2 AND 101",
    "INSERT INTO c VALUES (2000, 'new')",
)


@pytest.fixture
def monthly(source, postgres, new_pipeline):
    source.execute(MONTHLY)
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    return pipeline


def test_pg_partman_makes_and_drops_partitions(source, postgres, new_pipeline):
    source.execute(
        """CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman;
           CREATE TABLE t (id int, at date NOT NULL, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
           SELECT partman.create_parent('public.t', 'at', 'native', 'daily', p_premake := 1,
                                        p_start_partition := (current_date - 5)::text);
           INSERT INTO t SELECT n, current_date - n % 6 FROM generate_series(1, 600) n"""
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    partitions = "SELECT inhrelid FROM pg_inherits WHERE inhparent = 't'::regclass"
    before = set(source.values(partitions))
    with pipeline.running() as process:
        source.execute(
            """UPDATE partman.part_config SET premake = 3, retention = '3 days',
                 retention_keep_table = false""",
            "SELECT partman.run_maintenance()",
        )
        after = set(source.values(partitions))
        assert before - after
        assert after - before
        pipeline.wait_until_equal("t")
        source.execute("INSERT INTO t VALUES (0, current_date + 3)")
        pipeline.wait_until_equal("t")
        assert process.log.count("Copying") + process.log.count("Reading") == 0


def test_rows_from_before_an_attach_in_the_same_transaction_arrive(source, monthly):
    source.execute(
        f"""CREATE TABLE apr (LIKE t INCLUDING ALL); {april_rows("apr", 5)};
            ALTER TABLE t ATTACH PARTITION apr {APRIL}; UPDATE t SET v = 'new' WHERE id = 401"""
    )
    assert_read(monthly.sync("t"), 5)


def test_rows_written_with_their_partition_arrive_while_it_runs(source, monthly):
    with monthly.running() as process:
        source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}; {april_rows('t', 5)}")
        monthly.wait_until_equal("t")
        assert_read(process.stop(), 0)


@pytest.mark.parametrize(("policy", "rows"), [("delete", 300), ("keep", 305)])
def test_a_partition_comes_and_goes_while_the_target_is_locked(
    source, postgres, monthly, policy, rows
):
    monthly.set(on_dropped_partition=policy)
    with monthly.running() as process, postgres.database.connect(autocommit=False) as holder:
        holder.execute("LOCK t")
        source.execute("UPDATE t SET v = 'held up' WHERE id = 100")
        source.wait_until_slot_passes_now()
        source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}", april_rows("t", 5))
        source.wait_until_slot_passes_now()
        source.execute("DROP TABLE apr")
        holder.rollback()
        process.stop()
    assert_read(monthly.catch_up(), 0)
    assert postgres.count("t") == rows
    monthly.command("verify")


def test_a_partition_goes_as_soon_as_its_rows_have_arrived(source, postgres, monthly):
    with monthly.running():
        source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}", april_rows("t", 5))
        wait_until(lambda: postgres.count("t") == 305, "they have arrived")
        source.execute("DROP TABLE apr")
        monthly.wait_until_equal("t")


@pytest.mark.parametrize("unlogged", ["DELETE FROM apr WHERE id % 2 = 0", "TRUNCATE apr"])
def test_a_new_partition_loses_rows_while_it_is_detached(source, monthly, unlogged):
    source.execute(
        f"CREATE TABLE apr PARTITION OF t {APRIL}",
        april_rows("t", 5),
        "ALTER TABLE t DETACH PARTITION apr",
        unlogged,
        f"ALTER TABLE t ATTACH PARTITION apr {APRIL}",
    )
    monthly.catch_up()
    monthly.assert_equal()


@pytest.mark.parametrize(
    "rewrite",
    [
        "ALTER TABLE apr SET UNLOGGED; DELETE FROM apr WHERE id = 401; UPDATE apr SET v = 'new';"
        "ALTER TABLE apr SET LOGGED",
        "DROP TABLE jan, feb, mar; DELETE FROM t WHERE id = 401;"
        "ALTER TABLE t ALTER v TYPE text USING 'new'",
    ],
    ids=["unlogged", "altered"],
)
def test_a_partition_is_rewritten_before_it_is_first_seen(source, monthly, rewrite):
    source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}", april_rows("t", 5), rewrite)
    assert_read(monthly.sync("t"), 4)


def test_kept_rows_outlast_what_comes_before_they_are_listed(source, postgres, monthly):
    monthly.set(on_dropped_partition="keep")
    source.execute("DROP TABLE jan", "TRUNCATE t", "INSERT INTO t VALUES (1, '2026-02-02')")
    assert "Run the pipeline first" in monthly.command("verify", "--repair", expect=1).output
    monthly.command("resync")
    monthly.catch_up()
    monthly.command("verify", "--repair")
    assert postgres.database.values("SELECT id FROM t ORDER BY id") == [1, *range(100, 200)]


def test_a_repair_waits_until_a_truncated_partitions_rows_are_kept(source, postgres, monthly):
    monthly.set(on_dropped_partition="keep")
    source.execute("TRUNCATE jan")
    assert "Run the pipeline first" in monthly.command("verify", "--repair", expect=1).output
    monthly.catch_up()
    monthly.command("verify", "--repair")
    assert postgres.count("t") == 300


def test_a_partition_that_was_never_seen_is_reported_if_its_rows_are_to_stay(source, monthly):
    monthly.set(on_dropped_partition="keep")
    source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}", april_rows("t", 5), "DROP TABLE apr")
    assert "public.apr" in monthly.sync("t").warning("entity.unplaced_changes")["summary"]


def test_rows_that_take_a_dropped_partitions_place_stay(source, monthly):
    source.execute("CREATE TABLE rest PARTITION OF t DEFAULT")
    monthly.catch_up()
    source.execute(
        "DROP TABLE jan",
        "INSERT INTO t VALUES (100, '2026-01-01', 'in the default')",
        "DROP TABLE feb; CREATE TABLE feb PARTITION OF t "
        "FOR VALUES FROM ('2026-02-01') TO ('2026-02-10')",
        "INSERT INTO t VALUES (200, '2026-02-01', 'in the new one')",
        "TRUNCATE mar; INSERT INTO t VALUES (300, '2026-03-01', 'again')",
    )
    assert_read(monthly.sync("t"), 0)


def test_a_partition_is_changed_while_it_is_detached(source, monthly):
    source.execute(
        """ALTER TABLE t DETACH PARTITION jan; DELETE FROM jan WHERE id < 110;
           UPDATE jan SET v = 'unlogged';
           ALTER TABLE t ATTACH PARTITION jan FOR VALUES FROM ('2026-01-02') TO ('2026-02-01')"""
    )
    assert_read(monthly.sync("t"), 90)


SCHEMES = {
    "a list of text": ("LIST (k)", "FOR VALUES IN ('a''), (', 'A')", "FOR VALUES IN ('a')", True),
    "a list with NULL": ("LIST (k)", "FOR VALUES IN ('A', NULL)", "DEFAULT", False),
    "an open range": (
        "RANGE (id)",
        "FOR VALUES FROM (MINVALUE) TO (-2)",
        "FOR VALUES FROM (-2) TO (MAXVALUE)",
        True,
    ),
    "two columns": (
        "RANGE (id, k)",
        "FOR VALUES FROM (MINVALUE, MINVALUE) TO (0, 'a')",
        "FOR VALUES FROM (0, 'a') TO (MAXVALUE, MAXVALUE)",
        False,
    ),
    "a hash": (
        "HASH (id)",
        "FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
        "FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        False,
    ),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_dropped_partition_takes_only_its_own_rows(source, postgres, new_pipeline, scheme):
    key, dropped, other, has_bounds = SCHEMES[scheme]
    source.execute(
        f"""CREATE TABLE t (id int, k text, PRIMARY KEY (id, k)) PARTITION BY {key};
            CREATE TABLE gone PARTITION OF t {dropped}; CREATE TABLE stays PARTITION OF t {other};
            INSERT INTO t SELECT n, k FROM generate_series(-5, 5) n, unnest('{{a,A}}'::text[]) k"""
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute("DROP TABLE gone")
    before = pages_read(source, "stays")
    assert_read(pipeline.catch_up(), 0)
    assert (pages_read(source, "stays") == before) == has_bounds
    assert 0 < postgres.count("t") < 22
    pipeline.assert_equal()


def test_bounds_are_not_trusted_on_a_column_that_is_rounded(source, postgres, new_pipeline):
    source.execute(
        """CREATE TABLE t (id int NOT NULL, at timestamp) PARTITION BY RANGE (at);
           CREATE TABLE jan PARTITION OF t (PRIMARY KEY (id))
             FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
           CREATE TABLE feb PARTITION OF t (PRIMARY KEY (id))
             FOR VALUES FROM ('2026-02-01') TO ('2026-03-01');
           INSERT INTO t VALUES (1, '2026-01-31 23:59:59.9'), (2, '2026-02-28 23:59:59.9')"""
    )
    postgres.database.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamp(0))")
    pipeline = new_pipeline(postgres, {"table": "t", "key": ["id"]})
    pipeline.catch_up()
    source.execute("DROP TABLE feb")
    pipeline.catch_up()
    assert postgres.rows("t", "id") == [(1,)]


def test_a_dropped_partition_spares_the_targets_own_rows(source, postgres, new_pipeline):
    source.execute(MONTHLY)
    postgres.database.execute(
        """CREATE TABLE t (id int, at timestamptz(3), v text, PRIMARY KEY (id, at));
           INSERT INTO t VALUES (7, '2026-01-07', 'theirs')"""
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute("DROP TABLE jan")
    pipeline.catch_up()
    assert postgres.database.values("SELECT id FROM t WHERE id < 200") == [7]


def test_a_partitioned_target_names_the_partition_that_it_lacks(source, postgres, new_pipeline):
    source.execute(MONTHLY)
    postgres.database.execute(MONTHLY, "TRUNCATE t")
    pipeline = new_pipeline(postgres, "t")
    pipeline.sync()
    source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}", april_rows("t", 50))
    complaint = pipeline.catch_up(expect=1).complaint
    assert "no partition for it" in complaint
    assert "PARTITION OF" in complaint
    postgres.database.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}")
    assert_read(pipeline.sync(), 0)


def test_a_table_has_its_childrens_rows(source, postgres, new_pipeline):
    source.execute(FAMILY, FAMILY_ROWS)
    pipeline = new_pipeline(postgres, "t")
    assert_read(pipeline.sync("t"), 1001)
    source.execute(*FAMILY_CHANGES)
    assert_read(pipeline.sync("t"), 0)
    with pipeline.running() as process:
        source.execute(
            """CREATE TABLE d (PRIMARY KEY (id)) INHERITS (c);
               INSERT INTO d VALUES (3000, 'grandchild'), (3001, 'grandchild')"""
        )
        pipeline.wait_until_equal("t")
        source.execute("DELETE FROM t WHERE id = 3000", "TRUNCATE ONLY t")
        pipeline.wait_until_equal("t")
        source.execute("ALTER TABLE d NO INHERIT c", "INSERT INTO d VALUES (3002, 'not of t')")
        pipeline.wait_until_equal("t")
        assert_read(process.stop(signal.SIGINT), 2)
    postgres.delete("t", 500)
    pipeline.command("verify", expect=1)
    pipeline.command("verify", "--repair", expect=None)
    pipeline.assert_equal("t")
    assert not [
        f for f in pipeline.state.rglob("*") if f.is_file() and b"only here" in f.read_bytes()
    ]


def test_a_childs_mask_holds_in_its_parent(source, postgres, new_pipeline):
    source.execute(FAMILY, FAMILY_ROWS)
    masked = {"table": "c", "columns": {"v": {"mask": {"fixed": "***"}}}}
    new_pipeline(postgres, "t", masked).catch_up()
    assert postgres.database.values("SELECT DISTINCT v FROM t WHERE id > 0") == ["***"]


@pytest.mark.parametrize("entities", [["t"], ["public.*"]])
def test_a_target_with_children_shows_each_row_once(source, postgres, new_pipeline, entities):
    source.execute(FAMILY, FAMILY_ROWS)
    postgres.database.execute(FAMILY, "INSERT INTO c SELECT n FROM generate_series(1, 500) n")
    pipeline = new_pipeline(postgres, *entities)
    pipeline.sync("t")
    source.execute(*FAMILY_CHANGES)
    pipeline.sync("t")
    pipeline.command("verify")
    assert postgres.count("c") == (400 if entities == ["t"] else 901)


def test_a_released_state_goes_on_and_gets_the_children_that_it_lacked(
    source, postgres, new_pipeline
):
    source.execute(MONTHLY, "ALTER TABLE t RENAME TO monthly", "ALTER INDEX t_pkey RENAME TO m")
    source.execute(FAMILY, FAMILY_ROWS)
    pipeline = new_pipeline(postgres, "monthly", "t")
    with the_release():
        pipeline.catch_up()
    source.execute("UPDATE monthly SET v = 'later' WHERE id % 50 = 0")
    result = pipeline.sync("monthly", "t")
    assert_went_on(result.entity("monthly"))
    assert_read(result, 1000)
    source.execute("DROP TABLE jan")
    assert_went_on(*pipeline.sync("monthly", "t")["entities"])
