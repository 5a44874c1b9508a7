"""A value that every entity skips or masks is nowhere in the state folder or the log.

Every such value here starts with SECRET.
"""

import hashlib

import pytest

from harness.hub_pipeline import only
from harness.state import files_with
from harness.waiting import eventually

HASH = {"mask": {"hash": "sha-256", "salt": "pepper"}}
STARS = {"mask": {"fixed": "***"}}
SKIP = {"skip": True}


def hashed(text):
    return hashlib.sha256(f"pepper{text}".encode()).hexdigest()


@pytest.fixture
def cards(source):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, card text, note text, pin text);
           ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES (1, 1, 'SECRET-1', 'one', 'SECRET-p'), (2, 2, NULL, 'two', NULL)"""
    )


def entity(to="t", **columns):
    return {"table": "t", "to": to, "columns": columns}


def rows(postgres, columns, table="t"):
    return postgres.database.rows(f"SELECT {columns} FROM {table} ORDER BY 1")


def expect_rows(postgres, columns, expected, table="t"):
    def arrived():
        assert rows(postgres, columns, table) == expected

    eventually(arrived)


def assert_no_secret(pipeline, process):
    """While it runs, so that the WAL is still there and nothing has been wiped at an exit."""
    assert files_with(pipeline, "SECRET") == []
    assert "SECRET" not in process.log


def forbid_lookups(pipeline, source):
    """Gives the pipeline a user of its own, and returns what takes its right to read rows."""
    role, url = source.create_role("REPLICATION")
    source.execute(
        f"GRANT CREATE ON DATABASE {source.name} TO {role}; ALTER TABLE t OWNER TO {role}"
    )
    pipeline.config["source"] = url
    return lambda: source.execute(f"REVOKE SELECT ON t FROM {role}")


@pytest.mark.usefixtures("cards")
def test_each_entity_gets_its_own_mask_from_the_log_alone(new_pipeline, source, postgres):
    pipeline = new_pipeline(
        dict.fromkeys("tuw", postgres),
        entity(card=HASH, pin=SKIP) | {"target": "t"},
        entity("u", card={"mask": {"truncate": 3}}, pin=STARS) | {"target": "u"},
        entity("w", card=SKIP, pin=SKIP) | {"target": "w"},
    )
    pipeline.set(on_bad_row="quarantine")
    revoke = forbid_lookups(pipeline, source)
    with pipeline.running(active=3) as process:
        postgres.forbid_negative("t", "n")
        revoke()
        source.execute(
            "INSERT INTO t VALUES (3, 3, 'SECRET-3', 'three', 'SECRET-q')",
            "INSERT INTO t VALUES (4, -4, 'SECRET-4')",
            "UPDATE t SET note = 'visible' WHERE id = 2; DELETE FROM t WHERE id = 1",
        )
        expect_rows(postgres, "id, card", [(2, None), (3, hashed("SECRET-3"))])
        shown = [(2, None, None), (3, "SEC", "***"), (4, "SEC", None)]
        expect_rows(postgres, "id, card, pin", shown, "u")
        process.wait_for_log("in quarantine")
        assert files_with(pipeline, "visible")
        assert_no_secret(pipeline, process)


def test_a_key_and_a_filter_still_get_their_values(new_pipeline, source, postgres):
    source.execute("CREATE TABLE t (mail text PRIMARY KEY, kind text, card text)")
    rules = entity(mail=HASH, kind=SKIP, card=HASH) | {"where": "kind = 'in'"}
    pipeline = new_pipeline(postgres, rules)
    with pipeline.running() as process:
        source.execute(
            "INSERT INTO t VALUES ('a', 'in', 'SECRET-a'), ('b', 'in', 'SECRET-b')",
            "INSERT INTO t VALUES ('c', 'out', 'SECRET-c')",
            "DELETE FROM t WHERE mail = 'b'",
        )
        expect_rows(postgres, "mail, card", [(hashed("a"), hashed("SECRET-a"))])
        assert_no_secret(pipeline, process)


SWAP = """ALTER TABLE t RENAME card TO x; ALTER TABLE t RENAME note TO card;
          ALTER TABLE t RENAME x TO note"""
DISGUISES = {
    "renamed": ["ALTER TABLE t RENAME card TO pan"],
    "renamed twice": ["ALTER TABLE t RENAME card TO pan", "ALTER TABLE t RENAME pan TO num"],
    "swapped": [SWAP],
    "swapped and back": [SWAP, SWAP],
    "renamed and widened": ["ALTER TABLE t RENAME card TO pan", "ALTER TABLE t ADD y int"],
    "moved by a drop": ["ALTER TABLE t DROP n; ALTER TABLE t RENAME card TO n"],
}


@pytest.mark.usefixtures("cards")
@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("steps", DISGUISES.values(), ids=DISGUISES)
def test_no_name_brings_a_hidden_column_out(new_pipeline, source, postgres, steps, is_running):
    pipeline = new_pipeline(postgres, entity(card=HASH, pin=SKIP))

    def disguise():
        for number, step in enumerate(steps, start=10):
            values = f"{number}, {'' if 'DROP' in step else '0, '}'SECRET-{number}', 'note'"
            source.execute(f"{step}; INSERT INTO t VALUES ({values})")

    if not is_running:
        pipeline.catch_up()
        disguise()
    with pipeline.spawn() as process, postgres.database.connect(autocommit=False) as holder:
        if is_running:
            process.wait_for_log("is active")
        holder.execute("LOCK t")  # So that nothing is trimmed and wiped before it is looked for.
        if is_running:
            disguise()
        source.wait_until_slot_passes_now()
        assert_no_secret(pipeline, process)
        holder.rollback()
        process.stop()
    pipeline.catch_up()
    pipeline.command("verify")
    assert "SECRET" not in str(rows(postgres, "*"))
    assert hashed("SECRET-10") in str(rows(postgres, "*"))


@pytest.mark.usefixtures("cards")
def test_a_table_keeps_its_values_out_under_another_name(new_pipeline, source, postgres):
    pipeline = new_pipeline(postgres, "public.*", {"table": "t", "columns": {"card": HASH}})
    with pipeline.running() as process:
        source.execute("ALTER TABLE t RENAME TO old")
        process.wait_for_log("is active", times=2)
        source.execute("INSERT INTO old VALUES (3, 3, 'SECRET-3', 'visible')")
        expected = [(1, hashed("SECRET-1")), (2, None), (3, hashed("SECRET-3"))]
        expect_rows(postgres, "id, card", expected, "old")
        assert files_with(pipeline, "visible")
        assert_no_secret(pipeline, process)


def test_partitions_may_order_their_columns_as_they_like(new_pipeline, source, postgres):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, card text, note text) PARTITION BY RANGE (id);
           CREATE TABLE part (note text, card text, id int NOT NULL);
           ALTER TABLE t ATTACH PARTITION part DEFAULT"""
    )
    pipeline = new_pipeline(postgres, entity(card=HASH))
    with pipeline.running() as process:
        source.execute("INSERT INTO t VALUES (1, 'SECRET-1', 'visible')")
        expect_rows(postgres, "id, card, note", [(1, hashed("SECRET-1"), "visible")])
        assert files_with(pipeline, "visible")
        assert_no_secret(pipeline, process)


@pytest.mark.usefixtures("cards")
def test_a_mask_added_on_a_hub_holds_at_once_and_wipes_the_past(on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    local = pipeline.local
    source.execute(
        "INSERT INTO t SELECT i, i, repeat('SECRET', 20) FROM generate_series(10, 2000) i"
    )
    pipeline.wait_until_equal("t")
    assert files_with(local, "SECRET")

    local.config["entities"] = [{"table": "t", "columns": {"card": HASH, "pin": STARS}}]
    pipeline.save()
    pipeline.wait_until_active()

    def is_wiped():
        assert files_with(local, "SECRET") == []

    eventually(is_wiped)
    pipeline.post("pause", only("t"))
    source.execute("DELETE FROM t; INSERT INTO t VALUES (5, 5, 'SECRET-5', 'visible')")
    source.wait_until_slot_passes_now()
    assert files_with(local, "visible")
    assert_no_secret(local, pipeline.hub.process)
    pipeline.post("start", only("t"))
    expect_rows(postgres, "id, card", [(5, hashed("SECRET-5"))])


@pytest.mark.usefixtures("cards")
def test_a_backlog_under_other_rules_comes_out_right(on_hub, source, postgres):
    pipeline = on_hub(postgres, {"table": "t", "columns": {"card": HASH, "pin": SKIP}}).run()
    pipeline.post("pause", only("t"))
    source.execute("UPDATE t SET card = 'new', pin = 'pin' WHERE id = 1")
    source.wait_until_slot_passes_now()
    pipeline.local.config["entities"] = [{"table": "t", "columns": {"card": STARS}}]
    pipeline.save()
    pipeline.post("start", only("t"))
    pipeline.wait_until_active()
    expect_rows(postgres, "id, card, pin", [(1, "***", "pin"), (2, None, None)])


def test_singlestore(new_pipeline, observed, postgres):
    observed.execute("CREATE TABLE t (id int PRIMARY KEY, card text, note text, pin text)")
    pipeline = new_pipeline(postgres, entity("public.t", card=HASH, pin=SKIP))
    pipeline.config["source"] = observed.url
    with pipeline.running() as process:
        observed.execute("INSERT INTO t VALUES (1, 'SECRET-1', 'visible', 'SECRET-p')")
        expect_rows(postgres, "id, card", [(1, hashed("SECRET-1"))])
        assert files_with(pipeline, "visible")
        observed.execute(
            "ALTER TABLE t CHANGE card pan", "INSERT INTO t VALUES (2, 'SECRET-2', '', 'SECRET-q')"
        )
        expect_rows(postgres, "id", [(1,), (2,)])
        assert_no_secret(pipeline, process)
    assert hashed("SECRET-2") in str(rows(postgres, "*"))


def test_mongodb(from_documents, documents, postgres):
    things = documents["t"]
    things.insert_one({"_id": 1, "card": "SECRET-1", "age": 7, "pin": {"a": "SECRET"}, "note": ""})
    pipeline = from_documents(postgres, entity("public.t", card=HASH, age=HASH, pin=SKIP))
    pipeline.set(on_bad_row="quarantine")
    with pipeline.running() as process:
        things.insert_many(
            [
                {"_id": 2, "card": "SECRET-2", "age": 8.0, "pin": ["SECRET"], "note": "visible"},
                {"_id": 3, "card": None, "more": 1},
                {"_id": 4, "card": {"stray": "SECRET"}},
                {"_id": 5, "PIN": "SECRET"},
            ]
        )
        things.update_one({"_id": 1}, {"$set": {"card": "SECRET-0"}})
        expected = [(1, hashed("SECRET-0"), hashed(7)), (2, hashed("SECRET-2"), hashed(8))]
        expect_rows(postgres, "_id, card, age", [*expected, (3, None, None), (5, None, None)])
        process.wait_for_log("in quarantine")
        assert files_with(pipeline, "visible")
        assert files_with(pipeline, hashed("SECRET-2"))
        assert_no_secret(pipeline, process)
