"""A routine change on the source costs what changed, and not a copy of the table."""

import pytest

from harness.sites import APRIL, MONTHLY, april_rows, assert_read, pages_read
from harness.targets import TARGETS

# These can give old rows a value, and these can also find rows by a range of dates.
FILLING = tuple(TARGETS[name] for name in TARGETS if name != "cassandra")
NARROWING = tuple(TARGETS[name] for name in TARGETS if name not in ("cassandra", "mongodb"))


@pytest.fixture
def monthly(source, new_pipeline, target):
    source.execute(MONTHLY)
    pipeline = new_pipeline(target, "t")
    pipeline.catch_up()
    return pipeline


@pytest.mark.core
def test_partitions_come_and_go(source, target, monthly):
    def assert_same_rows():
        assert sorted(target.rows("t", "id")) == source.rows("SELECT id FROM t ORDER BY id")

    source.execute(f"CREATE TABLE apr PARTITION OF t {APRIL}; {april_rows('t', 5)}")
    assert_read(monthly.catch_up(), 0)
    assert_same_rows()

    source.execute("DROP TABLE jan", "ALTER TABLE t DETACH PARTITION apr", "TRUNCATE feb")
    before = pages_read(source, "mar")
    assert_read(monthly.catch_up(), 0)
    if isinstance(target, NARROWING):
        assert pages_read(source, "mar") == before
    assert_same_rows()

    source.execute("DELETE FROM apr WHERE id = 401", f"ALTER TABLE t ATTACH PARTITION apr {APRIL}")
    assert_read(monthly.catch_up(), 4)
    assert_same_rows()


def test_kept_rows_outlast_verify_repair_and_resync(source, target, monthly):
    monthly.set(on_dropped_partition="keep")
    source.execute(
        "INSERT INTO t VALUES (1, '2026-01-05', 'late')",
        "DROP TABLE jan",
        "TRUNCATE feb",
        "DELETE FROM t WHERE id = 300",
    )
    assert_read(monthly.catch_up(), 0)
    assert target.count("t") == 300
    monthly.command("verify")
    monthly.command("verify", "--repair")
    source.drop_slots()
    source.execute("DELETE FROM t WHERE id = 301")
    monthly.catch_up()
    monthly.command("resync")
    assert target.count("t") == 299


@pytest.mark.core
def test_a_new_column_with_a_constant_default(source, target, pipeline):
    pipeline.catch_up()
    source.execute(
        """ALTER TABLE t ADD a int NOT NULL DEFAULT 7, ADD b text DEFAULT 'it''s \\ "x", é',
             ADD c timestamptz DEFAULT '2026-01-02 03:04:05.678+02', ADD d boolean DEFAULT true""",
        "ALTER TABLE t ALTER a SET DEFAULT 8",
        "INSERT INTO t (id, b) VALUES (4, NULL)",
    )
    result = pipeline.sync()
    if isinstance(target, FILLING) and not target.faulty:
        assert_read(result, 0)


def test_a_constant_default_gets_its_columns_mask(source, target, pipeline):
    pipeline.catch_up()
    source.execute("ALTER TABLE t ADD card text DEFAULT '4111'")
    pipeline.set(columns={"card": {"mask": {"fixed": "***"}}})
    pipeline.catch_up()
    assert target.rows("t", "id", "card") == [(1, "***"), (2, "***"), (3, "***")]


KEY_CHANGES = {
    "widens": """ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n, id);
                 INSERT INTO t VALUES (1, 11, 'same id')""",
    "widens by a new column": """ALTER TABLE t ADD tenant int NOT NULL DEFAULT 1,
                                   DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (tenant, id);
                                 INSERT INTO t VALUES (1, 11, 'same id', 2)""",
    "moves": """ALTER TABLE t ADD u uuid NOT NULL DEFAULT gen_random_uuid(),
                  DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (u);
                INSERT INTO t VALUES (1, 11, 'same id')""",
}


@pytest.mark.parametrize("change", KEY_CHANGES)
def test_the_targets_key_follows(source, target, pipeline, change):
    pipeline.catch_up()
    source.execute(KEY_CHANGES[change])
    result = pipeline.catch_up(expect=None)
    if result.codes == ["entity.needs_approval"]:
        assert isinstance(target, TARGETS["cassandra"])
        pipeline.command("approve")
    elif result.codes:
        assert isinstance(target, TARGETS["singlestore"])
        assert "lacks DROP" in result.complaint
        assert target.count("t") == 3
        target.drop_table("t")
        pipeline.catch_up()
    else:
        assert int(result.entity()["rows_copied"]) == 4 or target.faulty
    pipeline.assert_equal()
    assert not [w for w in result.warnings if w["code"].endswith("no_key_index")]
    source.execute("UPDATE t SET v = 'later' WHERE n = 11", "DELETE FROM t WHERE n = 10")
    assert int(pipeline.sync().entity()["rows_copied"]) == 0
