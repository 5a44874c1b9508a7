"""Things that change and change back between two looks at the catalog, and rows that are odd."""

import time

import pytest

from harness.database import Database
from harness.pipeline import Pipeline
from harness.relay import Relay
from harness.released import assert_went_on, the_release
from harness.sites import MONTHLY, assert_read
from harness.waiting import wait_until

SWAP = "ALTER TABLE t RENAME TO away; ALTER TABLE other RENAME TO t"
SWAP_BACK = "ALTER TABLE t RENAME TO other; ALTER TABLE away RENAME TO t"


def use_publication(pipeline, definition):
    pipeline.source.execute(f"CREATE PUBLICATION theirs {definition}")
    pipeline.config["source"] = {"url": pipeline.source.url, "publication": "theirs"}


@pytest.mark.parametrize("is_running", [True, False])
def test_a_key_is_dropped_and_made_again(source, postgres, new_pipeline, is_running):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v int); ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t SELECT n, n FROM generate_series(1, 1000) n"""
    )
    shift = """ALTER TABLE t DROP CONSTRAINT t_pkey; UPDATE t SET id = id + 1;
               ALTER TABLE t ADD PRIMARY KEY (id)"""
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    if is_running:
        with pipeline.running():
            source.execute("UPDATE t SET v = 0 WHERE id = 1")
            pipeline.wait_until_equal()
            source.execute(shift)
            pipeline.wait_until_equal()
    else:
        source.execute(shift)
    assert_read(pipeline.sync(), 0)


@pytest.mark.parametrize("publication", [None, "FOR ALL TABLES"])
@pytest.mark.parametrize("is_partitioned", [False, True])
def test_two_tables_swap_names_and_swap_back(
    source, postgres, new_pipeline, publication, is_partitioned
):
    source.execute(MONTHLY if is_partitioned else "CREATE TABLE t (id int PRIMARY KEY, at date)")
    source.execute("CREATE TABLE other (LIKE t INCLUDING ALL)")
    pipeline = new_pipeline(postgres, "t")
    if publication:
        use_publication(pipeline, publication)
    with pipeline.running():
        for key in (1, 2):
            source.execute(SWAP, f"INSERT INTO away VALUES ({key}, '2026-01-09')")
            source.execute(f"INSERT INTO t VALUES (-{key}, '2026-01-09')", "TRUNCATE t")
            source.wait_until_slot_passes_now()
            source.execute(SWAP_BACK)
            pipeline.wait_until_equal("t")


# How a name is changed, the two that are traded, and the rows that must then be read.
TRADES = {
    "columns": ("ALTER TABLE t RENAME {} TO {}", "a", "b", 0),
    "key columns": ("ALTER TABLE t RENAME {} TO {}", "id", "k", 2),
    "labels": ("ALTER TYPE mood RENAME VALUE '{}' TO '{}'", "up", "down", 2),
}


@pytest.mark.parametrize("traded", TRADES)
def test_two_names_are_traded_and_traded_back(source, postgres, new_pipeline, traded):
    source.execute(
        """CREATE TYPE mood AS ENUM ('up', 'down');
           CREATE TABLE t (id int, k int, a text, b text, m mood[], PRIMARY KEY (id, k));
           INSERT INTO t VALUES (1, 2)"""
    )
    rename, one, other, rows = TRADES[traded]
    trade = ";".join(rename.format(*step) for step in [(one, "x"), (other, one), ("x", other)])
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute(trade, "INSERT INTO t VALUES (3, 4, 'a', 'b', '{up}')", trade)
    result = pipeline.sync()
    assert int(result.entity()["rows_copied"]) == rows
    source.execute("ALTER TYPE mood ADD VALUE 'flat'", "UPDATE t SET m = '{flat}'")
    assert int(pipeline.sync().entity()["rows_copied"]) == 0


HASHED = """PARTITION BY HASH (id);
            CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)"""
KEY_OF_TWO = "(id int, k int DEFAULT 2, v int, PRIMARY KEY (id, k))"
ALL_LOGGED = "; ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE IF EXISTS p REPLICA IDENTITY FULL"
# The table, and what alters it before the trade and after it.
AROUND_A_TRADE = {
    "partitioned": (f"{KEY_OF_TWO} {HASHED}", None, None),
    "generated": (
        "(g int GENERATED ALWAYS AS (1) STORED, id int, k int DEFAULT 2, PRIMARY KEY (id, k))",
        None,
        None,
    ),
    "a column is added before": (KEY_OF_TWO, "ADD w int", None),
    "a column is added after": (KEY_OF_TWO, None, "ADD w int"),
    "a column is dropped": (KEY_OF_TWO, None, "DROP v"),
    "a column comes and goes": (KEY_OF_TWO, "ADD w int", "DROP w"),
    "the other is dropped": (f"(k int, id int PRIMARY KEY) {ALL_LOGGED}", None, "DROP k"),
    "the other comes and goes": (f"(id int PRIMARY KEY) {ALL_LOGGED}", "ADD k int", "DROP k"),
    "it comes and goes after a gap": (
        f"(gone int, id int PRIMARY KEY); ALTER TABLE t DROP gone {ALL_LOGGED}",
        "ADD k int",
        "DROP k",
    ),
    "it comes to partitions": (f"(id int PRIMARY KEY) {HASHED} {ALL_LOGGED}", "ADD k int", None),
    "it comes to partitions and goes": (
        f"(id int PRIMARY KEY) {HASHED} {ALL_LOGGED}",
        "ADD k int",
        "DROP k",
    ),
}


@pytest.mark.parametrize("case", AROUND_A_TRADE)
def test_a_key_column_trades_names_while_more_goes_on(source, postgres, new_pipeline, case):
    table, before, after = AROUND_A_TRADE[case]
    source.execute(f"CREATE TABLE t {table}", "INSERT INTO t (id) VALUES (1)")
    trade = ["RENAME id TO x", "RENAME k TO id", "RENAME x TO k"]
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute(*(f"ALTER TABLE t {step}" for step in [before, *trade] if step))
    source.execute("DELETE FROM t", "INSERT INTO t (id, k) VALUES (3, 4)")
    source.execute(*(f"ALTER TABLE t {step}" for step in [*trade, after] if step))
    pipeline.catch_up()
    assert postgres.rows("t", "id") == [(4,)]


@pytest.mark.parametrize("parts", ["", HASHED], ids=["plain", "partitioned"])
@pytest.mark.parametrize("columns", ["k int, id int", "gone int, id int, k int"])
def test_another_column_borrows_the_name_of_the_key(source, postgres, new_pipeline, columns, parts):
    source.execute(f"CREATE TABLE t ({columns}, PRIMARY KEY (id)) {parts} {ALL_LOGGED}")
    source.execute("ALTER TABLE t DROP IF EXISTS gone", "INSERT INTO t (id, k) VALUES (1, 2)")
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute("ALTER TABLE t RENAME id TO x; ALTER TABLE t RENAME k TO id")
    source.execute("DELETE FROM t", "INSERT INTO t (x, id) VALUES (3, 4)")
    source.execute("ALTER TABLE t RENAME id TO k; ALTER TABLE t RENAME x TO id")
    pipeline.catch_up()
    assert postgres.rows("t", "id", "k") == [(3, 4)]


def test_a_key_that_is_only_altered_costs_no_copy_then_or_later(source, postgres, new_pipeline):
    source.execute(f"CREATE TABLE t (a int, id int PRIMARY KEY, k int) {ALL_LOGGED}")
    source.execute("INSERT INTO t (id) VALUES (0)")
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    steps = [
        "GRANT SELECT (a, id, k) ON t TO PUBLIC",
        "ALTER TABLE t DROP a",
        "ALTER TABLE t ALTER id SET DEFAULT 0, ADD b int, DROP k",
    ]
    for number, step in enumerate(steps, 1):
        source.execute(f"INSERT INTO t (id) VALUES ({number})", step)
        assert_went_on(pipeline.catch_up().entity())
    assert postgres.rows("t", "id") == [(0,), (1,), (2,), (3,)]


def test_a_released_state_casts_no_doubt_on_the_key(source, postgres, new_pipeline):
    source.execute(f"CREATE TABLE t {KEY_OF_TWO} {HASHED}", "INSERT INTO t (id) VALUES (1)")
    pipeline = new_pipeline(postgres, "t")
    with the_release():
        pipeline.catch_up()
    source.execute("INSERT INTO t (id) VALUES (2)")
    assert_went_on(pipeline.sync().entity())


def test_a_key_that_only_moves_up_in_the_log_costs_no_copy(source, postgres, new_pipeline):
    source.execute("CREATE TABLE t (a int, b int, id int, k int, PRIMARY KEY (id, k))")
    source.execute("INSERT INTO t (id, k) VALUES (1, 2)")
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    for number, step in enumerate(["DROP a", "RENAME b TO c", "ADD d int"]):
        source.execute(f"INSERT INTO t (id, k) VALUES ({number}, 9)", f"ALTER TABLE t {step}")
    assert int(pipeline.catch_up().entity()["rows_copied"]) == 0
    assert postgres.rows("t", "id", "k") == [(0, 9), (1, 2), (1, 9), (2, 9)]


UNLOGGED = """ALTER TABLE p SET UNLOGGED; DELETE FROM p WHERE id = 1; INSERT INTO p VALUES (9);
              UPDATE p SET v = NULL; ALTER TABLE p SET LOGGED"""


@pytest.mark.parametrize("type_of_v", ["text", "int"], ids=["with TOAST", "without"])
@pytest.mark.parametrize("is_partitioned", [True, False])
def test_a_table_is_unlogged_for_a_moment(
    source, postgres, new_pipeline, is_partitioned, type_of_v
):
    """The server allows it unless a publication lists that very table."""
    columns = f"(id int PRIMARY KEY, v {type_of_v}, n int)"
    table = "t" if is_partitioned else "p"
    pipeline = new_pipeline(postgres, table)
    if is_partitioned:
        source.execute(
            f"""CREATE TABLE t {columns} PARTITION BY RANGE (id);
                CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (10);
                CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (10)"""
        )
    else:
        source.execute(f"CREATE TABLE p {columns}")
        use_publication(pipeline, "FOR ALL TABLES")
    refill = "TRUNCATE p; INSERT INTO p SELECT n, n, n FROM generate_series(1, 3) n"
    source.execute(refill)
    pipeline.catch_up()

    source.execute(UNLOGGED)
    assert_read(pipeline.sync(), 3, table)
    source.execute(refill, *["VACUUM FULL p"] * (type_of_v == "text"))
    assert_read(pipeline.sync(), 0, table)
    source.execute(UNLOGGED, f"ALTER TABLE {table} ALTER n TYPE bigint")
    pipeline.sync()


THERE_AND_BACK = {
    "schema": (
        "ALTER PUBLICATION theirs DROP TABLES IN SCHEMA public",
        "ALTER PUBLICATION theirs ADD TABLES IN SCHEMA public",
    ),
    "operations": (
        "ALTER PUBLICATION theirs SET (publish = 'update')",
        "ALTER PUBLICATION theirs SET (publish = 'insert, update, delete, truncate')",
    ),
    "move": (
        "CREATE SCHEMA aside; ALTER TABLE t SET SCHEMA aside",
        "ALTER TABLE aside.t SET SCHEMA public",
    ),
}


@pytest.mark.parametrize("way", THERE_AND_BACK)
def test_a_table_leaves_a_dbas_publication_for_a_moment(
    source, small_table, postgres, new_pipeline, way
):
    pipeline = new_pipeline(postgres, "t")
    use_publication(pipeline, "FOR TABLES IN SCHEMA public")
    pipeline.catch_up()
    there, back = THERE_AND_BACK[way]
    table = "aside.t" if way == "move" else "t"
    source.execute(there, f"INSERT INTO {table} VALUES (4); DELETE FROM {table} WHERE id = 1", back)
    pipeline.sync()


def test_a_change_of_route_into_the_publication_costs_no_copy(
    source, small_table, postgres, new_pipeline
):
    pipeline = new_pipeline(postgres, "t")
    use_publication(pipeline, "FOR TABLES IN SCHEMA public")
    pipeline.catch_up()
    source.execute("ALTER PUBLICATION theirs ADD TABLE t", "INSERT INTO t VALUES (4)")
    assert_read(pipeline.sync(), 0)


def test_a_partition_that_was_published_through_its_parent_is_detached(
    source, postgres, new_pipeline
):
    source.execute(MONTHLY)
    pipeline = new_pipeline(postgres, "jan")
    use_publication(pipeline, "FOR TABLE t")
    pipeline.catch_up()
    source.execute("ALTER TABLE t DETACH PARTITION jan", "INSERT INTO jan VALUES (1, 'now')")
    refusal = pipeline.catch_up(expect=1)
    assert refusal.codes == ["postgres.not_published"]
    source.execute(*refusal.suggested_sql)
    pipeline.sync("jan")


@pytest.mark.parametrize("begun_by_release", [False, True])
def test_a_second_pipeline_of_the_same_name_has_its_own_publication(
    source, small_table, postgres, new_pipeline, begun_by_release
):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    first, second = new_pipeline(postgres, "t"), new_pipeline(postgres, "u")
    if begun_by_release:
        with the_release():
            first.catch_up()
    else:
        first.catch_up()
    second.config["name"] = first.name
    assert "`slot`" in second.catch_up(expect=1).complaint
    second.config["source"] = {"url": source.url, "slot": f"second_{second.name}"}
    second.catch_up()

    source.execute("INSERT INTO t VALUES (4)", "INSERT INTO u VALUES (4)")
    assert_went_on(*first.sync("t")["entities"], *second.sync("u")["entities"])
    second.command("drop")
    assert source.leftovers() == [first.slot, first.slot]
    source.execute("INSERT INTO t VALUES (5)")
    assert_went_on(*first.sync("t")["entities"])


@pytest.mark.parametrize(
    ("encoding", "good", "bad"),
    [("WIN1252", "€é", r"\x81"), ("SQL_ASCII", "é", r"\xe9"), ("EUC_JP", "日本～", r"\xa9\xa1")],
)
def test_bytes_with_no_utf8_form_refuse_their_row_alone(
    tmp_path, servers, postgres, encoding, good, bad
):
    options = f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
    with Database(servers.source(), options) as source:
        source.execute(
            f"""CREATE TABLE t (k text PRIMARY KEY, "{good}" text);
                CREATE TABLE u (id int PRIMARY KEY);
                INSERT INTO t VALUES ('{good}', '{good}'), ('copied', E'a{bad}')"""
        )
        pipeline = Pipeline(tmp_path, source, postgres, ["t", "u"])
        refusal = pipeline.catch_up(expect=1)
        assert refusal.codes == ["row.refused"]
        assert "k=copied" in refusal.complaint
        assert encoding in refusal.complaint

        pipeline.set(on_bad_row="quarantine")
        pipeline.catch_up(expect=3)
        source.execute(
            f"INSERT INTO t VALUES ('logged', E'{bad}'), (E'k''{bad}', 'x'), ('fine', '{good}')",
            "INSERT INTO u VALUES (1)",
        )
        pipeline.catch_up(expect=3)
        pipeline.assert_equal("u")
        assert sorted(postgres.rows("t", "*")) == sorted([(good, good), ("fine", good)])
        pipeline.command("quarantine retry", expect=None)
        assert len(pipeline.quarantined()) == 3

        source.execute(f"UPDATE t SET \"{good}\" = 'ok'", "UPDATE t SET k = 'k' WHERE k LIKE 'k%'")
        pipeline.sync()
        assert pipeline.quarantined() == []
        pipeline.command("verify")


def test_a_failure_that_repeats_at_one_place_shows(source, small_table, postgres, new_pipeline):
    """Here the server cannot print one value, each time that it decodes it."""
    source.execute(
        "CREATE TYPE mood AS ENUM ('fine', 'lost'); ALTER TABLE t ADD m mood",
        "CREATE TABLE filler (v text)",
    )
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute(
        "CREATE TABLE kept AS SELECT 'lost'::mood AS m",
        "DELETE FROM pg_enum WHERE enumlabel = 'lost'",
        "INSERT INTO filler SELECT 'x' FROM generate_series(1, 10)",
        "INSERT INTO t SELECT n, 0, repeat('x', 1000), NULL FROM generate_series(10, 3000) n;"
        "INSERT INTO t SELECT 4, 0, '', m FROM kept",
    )
    with pipeline.spawn() as process:
        process.wait_for_log("invalid internal value for enum")
        assert process.log.count("Changes are arriving again") <= 1


def test_a_gap_that_the_server_is_slow_to_report(source, small_table, postgres, new_pipeline):
    def delay_the_error(_request, reply):
        if b"does not exist" in reply:
            time.sleep(2)  # Long enough for capture to journal that it is idle.
        return reply

    pipeline = new_pipeline(postgres, "t")
    with Relay(source.url, delay_the_error) as relay:
        pipeline.config["source"] = relay.url
        with pipeline.running() as process:
            # The first rows keep the error out of the packet that starts the stream.
            source.execute(
                f"""INSERT INTO t SELECT i, i, repeat('x', 1000) FROM generate_series(10, 110) i;
                    ALTER PUBLICATION {pipeline.slot} RENAME TO away;
                    DELETE FROM t WHERE id > 10;
                    ALTER PUBLICATION away RENAME TO {pipeline.slot};
                    UPDATE t SET n = -1"""
            )
            pipeline.wait_until_equal()
            assert "copied again" in process.log


@pytest.mark.long
def test_an_update_of_half_a_gigabyte_under_full(source, small_table, postgres, new_pipeline):
    source.execute(
        "CREATE TABLE big (id int PRIMARY KEY, v text); ALTER TABLE big REPLICA IDENTITY FULL",
        "INSERT INTO big VALUES (1, repeat('a', 500 * 1024 * 1024))",
    )
    pipeline = new_pipeline(postgres, "t", "big")
    with pipeline.running(active=2) as process:
        source.execute("UPDATE big SET v = repeat('b', length(v))", "INSERT INTO t VALUES (4)")
        pipeline.wait_until_equal("t")
        digest = "SELECT md5(v) FROM big"
        expected = source.value(digest)
        wait_until(lambda: postgres.database.value(digest) == expected, "the value has arrived")
        assert "copied again" not in process.log

        # The server cannot send this one at all.
        source.execute("UPDATE big SET v = repeat('c', 600 * 1024 * 1024)", "DELETE FROM big")
        source.execute("INSERT INTO t VALUES (5)")
        process.wait_for_log("too large for the server to send")
        pipeline.wait_until_equal()


def test_a_composite_type_is_followed(source, postgres, new_pipeline):
    source.execute(
        """CREATE TYPE place AS (x int, "y z" text, old date);
           CREATE TABLE t (id int PRIMARY KEY, p place);
           CREATE TABLE u (id int PRIMARY KEY, ps place[]);
           INSERT INTO t VALUES (1, (1, 'a', '2026-01-01'));
           INSERT INTO u VALUES (1, ARRAY[(2, 'b', NULL)::place])"""
    )
    pipeline = new_pipeline(postgres, "t", "u")
    fields = """SELECT attname FROM pg_attribute
                WHERE attrelid = 'place'::regclass AND NOT attisdropped ORDER BY attnum"""
    pipeline.catch_up()
    for change in ("ADD ATTRIBUTE w int", "DROP ATTRIBUTE old", 'RENAME ATTRIBUTE "y z" TO y'):
        source.execute("UPDATE t SET p.x = (p).x + 1", f"ALTER TYPE place {change}")
        source.execute("UPDATE t SET p.w = (p).x")
        pipeline.sync()
        assert postgres.database.values(fields) == source.values(fields)


# Neither extension can be installed here, so each test table has only its entry in their catalog.
CATALOGS = {
    "Citus": """SET allow_system_table_mods = on;
                CREATE TABLE pg_catalog.pg_dist_partition AS
                  SELECT 't'::regclass AS logicalrelid""",
    "TimescaleDB": """CREATE SCHEMA timescaledb_information;
                      CREATE VIEW timescaledb_information.hypertables AS SELECT
                        'public'::name AS hypertable_schema, 't'::name AS hypertable_name,
                        true AS compression_enabled""",
}


@pytest.mark.parametrize("extension", CATALOGS)
def test_a_table_whose_rows_are_elsewhere_is_refused(
    source, small_table, postgres, new_pipeline, extension
):
    pipeline = new_pipeline(postgres, "t")
    pipeline.catch_up()
    source.execute(CATALOGS[extension])
    for refusal in (pipeline.command("check", expect=1), pipeline.catch_up(expect=1)):
        assert refusal.codes == ["postgres.stored_elsewhere"]
        assert extension in refusal.complaint
