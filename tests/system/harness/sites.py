"""Tables as sites have them, and ways to see what following them cost."""

from harness.waiting import eventually

# Three months of 100 rows each, with ids from 100, 200 and 300. Tests count the pages that are
# read of the last, and autovacuum's would be among them.
MONTHLY = """
    CREATE TABLE t (id int, at timestamptz(3), v text, PRIMARY KEY (id, at))
      PARTITION BY RANGE (at);
    CREATE TABLE jan PARTITION OF t FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
    CREATE TABLE feb PARTITION OF t FOR VALUES FROM ('2026-02-01') TO ('2026-03-01');
    CREATE TABLE mar PARTITION OF t FOR VALUES FROM ('2026-03-01') TO ('2026-04-01')
      WITH (autovacuum_enabled = off);
    INSERT INTO t
    SELECT m * 100 + i, make_timestamptz(2026, m, 1, 0, 0, 0) + i * interval '6 h', 'v'
    FROM generate_series(1, 3) m, generate_series(0, 99) i"""
APRIL = "FOR VALUES FROM ('2026-04-01') TO ('2026-05-01')"


def april_rows(table, count):
    rows = f"SELECT 400 + i, '2026-04-02', 'v' FROM generate_series(1, {count}) i"
    return f"INSERT INTO {table} {rows}"


def pages_read(database, *tables):
    """Of those tables' own pages, by every session so far. A session reports them as it ends."""

    def settled():
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        assert not database.value(f"SELECT count(*) FROM pg_stat_activity WHERE {others}")

    eventually(settled)
    return database.value(
        "SELECT sum(heap_blks_read + heap_blks_hit) FROM pg_statio_user_tables "
        "WHERE relname = ANY(%s)",
        [list(tables)],
    )


def assert_read(result, rows, table="t"):
    """That this run copied just so many rows, and gave no reason to copy the table."""
    __tracebackhide__ = True
    for entity in result.entities(table):
        assert (int(entity["rows_copied"]), entity["resync_reason"] or None) == (rows, None), result
