"""Masks, skips, filters and exclusions stay with a table's data, whatever it is called."""

import hashlib
import sqlite3
from contextlib import closing

import pytest

from harness.pipeline import Pipeline
from harness.waiting import eventually

SALT = "salt-90c1"
RULES = {
    "columns": {"number": {"mask": {"hash": "sha-256", "salt": SALT}}, "pin": {"skip": True}},
    "where": "kind = 'open'",
}
CARDS = {"table": "cards", **RULES}
MASKS = {"table": "cards", "columns": RULES["columns"]}
COLUMNS = "id int PRIMARY KEY, number text, pin text, kind text"


def rows_for(table, first):
    """One row to mask, and one to leave out."""
    return f"""INSERT INTO {table} (id, number, pin, kind) VALUES
               ({first}, 'secret-{first}', 'secret-pin', 'open'),
               ({first + 1}, 'secret', 'secret-pin', 'closed')"""


def masked(*ids):
    return [(id_, hashlib.sha256(f"{SALT}secret-{id_}".encode()).hexdigest()) for id_ in ids]


def assert_no_secret(target):
    for table in target.tables():
        assert "secret" not in str(target.read(table)), table


def assert_masked(target, table, *ids, column="number"):
    assert target.rows(table, "id", column) == masked(*ids)
    assert_no_secret(target)


@pytest.fixture
def cards(source):
    source.execute(f"CREATE TABLE cards ({COLUMNS})", rows_for("cards", 1))


def test_a_table_that_is_renamed_while_it_runs(new_pipeline, source, postgres, cards):
    pipeline = new_pipeline(postgres, "public.*", CARDS)
    with pipeline.running() as process:
        source.execute(f"ALTER TABLE cards RENAME TO old; CREATE TABLE cards ({COLUMNS})")
        source.execute(rows_for("old", 3), rows_for("cards", 5))
        process.wait_for_log("entity.inherited_rules")
        eventually(lambda: assert_masked(postgres, "old", 1, 3))
        eventually(lambda: assert_masked(postgres, "cards", 5))
        source.execute("ALTER TABLE cards RENAME TO newer; ALTER TABLE old RENAME TO older")
        eventually(lambda: assert_masked(postgres, "newer", 5))
        eventually(lambda: assert_masked(postgres, "older", 1, 3))
        assert "secret" not in process.log
    for file in pipeline.state.glob("store.db*"):
        assert SALT.encode() not in file.read_bytes()


@pytest.mark.parametrize("run", [Pipeline.catch_up, Pipeline.copy], ids=["follows", "copies"])
def test_a_table_and_its_column_that_are_renamed_while_it_is_stopped(
    new_pipeline, source, postgres, cards, run
):
    pipeline = new_pipeline(postgres, "*.*", CARDS)
    run(pipeline)
    source.execute(
        """ALTER TABLE cards RENAME TO a; ALTER TABLE a RENAME TO b;
           ALTER TABLE b RENAME number TO pan;
           CREATE SCHEMA attic; ALTER TABLE b SET SCHEMA attic""",
        f"CREATE TABLE cards ({COLUMNS})",
    )
    planned = pipeline.command("plan").entity("attic.b")
    assert [column["name"] for column in planned["columns"]] == ["id", "pan", "kind"]
    assert "public.cards" in pipeline.command("check").warning("entity.inherited_rules")["summary"]
    run(pipeline)
    assert postgres.rows("attic.b", "id", "pan") == masked(1)
    assert "secret" not in str(postgres.read("attic.b"))


def test_a_later_rename_of_the_column_needs_no_copy(new_pipeline, source, postgres, cards):
    source.execute("CREATE TABLE child (PRIMARY KEY (id)) INHERITS (cards)", rows_for("child", 3))
    pipeline = new_pipeline(postgres, "public.*", CARDS)
    pipeline.catch_up()
    source.execute("ALTER TABLE cards RENAME number TO pan")
    for _ in range(2):
        assert [entity["rows_copied"] for entity in pipeline.catch_up()["entities"]] == [0, 0]
    source.execute(
        "CREATE TABLE late (PRIMARY KEY (id)) INHERITS (cards)",
        "INSERT INTO late VALUES (5, 'secret-5', 'secret', 'open')",
    )
    pipeline.catch_up()
    assert_masked(postgres, "child", 3, column="pan")
    assert_masked(postgres, "late", 5, column="pan")


@pytest.mark.parametrize("other", ["public.*", "plain"])
def test_names_that_are_swapped_let_no_change_through(new_pipeline, source, postgres, cards, other):
    source.execute(f"CREATE TABLE plain ({COLUMNS})")
    pipeline = new_pipeline(postgres, other, MASKS)
    pipeline.catch_up()
    postgres.database.execute(
        """CREATE TABLE written (row text);
           CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN INSERT INTO public.written VALUES (NEW::text); RETURN NEW; END';
           CREATE TRIGGER note AFTER INSERT OR UPDATE ON plain FOR EACH ROW EXECUTE FUNCTION note();
           ALTER TABLE plain ENABLE ALWAYS TRIGGER note"""
    )
    with pipeline.running(2):
        source.execute(
            """ALTER TABLE cards RENAME TO x; ALTER TABLE plain RENAME TO cards;
               ALTER TABLE x RENAME TO plain; DELETE FROM plain WHERE id = 2;
               INSERT INTO plain VALUES (3, 'secret-3', 'secret', 'open')"""
        )
        eventually(lambda: assert_masked(postgres, "plain", 1, 3))
    assert postgres.count("written") >= 2


def test_children_and_grandchildren(new_pipeline, source, postgres, cards):
    source.execute(
        """CREATE TABLE child (extra text, PRIMARY KEY (id)) INHERITS (cards);
           CREATE TABLE grandchild (
             kind text, extra text, pin text, number text, id int PRIMARY KEY);
           ALTER TABLE grandchild INHERIT child""",
        rows_for("child", 3),
        rows_for("grandchild", 5),
    )
    pipeline = new_pipeline(postgres, "public.*", CARDS, "child")
    pipeline.catch_up()
    source.execute("ALTER TABLE grandchild NO INHERIT child", rows_for("grandchild", 7))
    pipeline.catch_up()
    assert_masked(postgres, "cards", 1, 3)
    assert_masked(postgres, "child", 3)
    assert_masked(postgres, "grandchild", 5, 7)
    pipeline.command("verify")

    # Taking the rules from an entry lifts them from the tables that are still its parts.
    pipeline.config["entities"] = ["public.*", {"table": "grandchild", **RULES}]
    pipeline.sync("child")
    assert postgres.rows("grandchild", "id", "number") == masked(5, 7)


def test_a_partition_that_is_detached(new_pipeline, source, postgres):
    source.execute(
        f"""CREATE TABLE cards ({COLUMNS}) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF cards DEFAULT""",
        rows_for("cards", 1),
    )
    pipeline = new_pipeline(postgres, "public.*", CARDS)
    pipeline.catch_up()
    source.execute("ALTER TABLE cards DETACH PARTITION low")
    pipeline.catch_up()
    assert_masked(postgres, "low", 1)


def test_a_table_that_becomes_a_partition(new_pipeline, source, postgres, cards):
    source.execute(f"CREATE TABLE parent ({COLUMNS}) PARTITION BY RANGE (id)")
    source.execute("DELETE FROM cards WHERE id = 2")
    pipeline = new_pipeline(postgres, "public.*", MASKS)
    with pipeline.running(2):
        source.execute(
            """ALTER TABLE parent ATTACH PARTITION cards DEFAULT;
               INSERT INTO parent VALUES (3, 'secret-3', 'secret', 'open')"""
        )
        eventually(lambda: assert_masked(postgres, "parent", 1, 3))

    pipeline.config["entities"] = ["public.*", CARDS]
    refusal = pipeline.command("check", expect=1)
    assert refusal.codes == ["entity.lost_rules"]
    assert "public.parent" in refusal.complaint


def test_rules_that_leave_the_file_stop_their_heir(new_pipeline, source, postgres, cards):
    pipeline = new_pipeline(postgres, "public.*", CARDS)
    pipeline.catch_up()
    source.execute("ALTER TABLE cards RENAME TO old")
    pipeline.config["entities"] = ["public.*"]
    for _ in range(2):
        refusal = pipeline.catch_up(expect=1)
        assert set(refusal.codes) == {"entity.lost_rules"}
        assert "public.old" in refusal.complaint
        assert postgres.tables() == ["cards"]

    pipeline.config["entities"] = ["public.*", {"table": "old", **RULES}]
    pipeline.catch_up()
    assert_masked(postgres, "old", 1)
    pipeline.config["entities"] = ["public.*", {"table": "old", "inherit_rules": False}]
    pipeline.sync("old")


def test_an_excluded_table_that_is_renamed(new_pipeline, source, postgres, cards, small_table):
    wildcard = {"table": "public.*", "exclude": {"tables": [r"public\.cards"]}}
    pipeline = new_pipeline(postgres, wildcard)
    pipeline.catch_up()
    source.execute("ALTER TABLE cards RENAME TO old", "DELETE FROM t WHERE id = 1")
    assert pipeline.catch_up(expect=1).codes == ["entity.excluded_table"]
    assert postgres.tables() == ["t"]
    pipeline.assert_equal("t")

    pipeline.config["entities"] = [wildcard, "old"]
    pipeline.sync()


def test_a_state_that_remembers_only_its_entities(new_pipeline, source, postgres, cards):
    """As the first release left it."""
    pipeline = new_pipeline(postgres, "public.*", CARDS)
    pipeline.catch_up()
    source.execute("ALTER TABLE cards RENAME number TO pan")
    pipeline.catch_up()

    def forget():
        with closing(sqlite3.connect(pipeline.state / "store.db")) as store, store:
            assert store.execute("DELETE FROM known_tables").rowcount == 1

    forget()
    assert pipeline.catch_up().entity()["rows_copied"] == 0
    forget()
    source.execute(f"ALTER TABLE cards RENAME TO old; CREATE TABLE cards ({COLUMNS})")
    pipeline.catch_up()
    assert_masked(postgres, "old", 1, column="pan")


def test_on_a_hub(on_hub, source, postgres, cards):
    source.execute("CREATE TABLE child (PRIMARY KEY (id)) INHERITS (cards)", rows_for("child", 3))
    pipeline = on_hub(postgres, "public.*").run()
    entry = {"table": "cards", "columns": {"number": {"mask": {"fixed": "***"}}}}
    pipeline.local.config["entities"].append(entry)
    pipeline.save()

    def is_masked(table, rows):
        assert postgres.rows(table, "number") == [("***",)] * rows

    eventually(lambda: is_masked("child", 2))
    source.execute("ALTER TABLE cards RENAME TO old")
    eventually(lambda: is_masked("old", 4))


def test_a_collection_that_is_renamed(from_documents, documents, postgres):
    documents["cards"].insert_one({"_id": 1, "number": "secret", "n": 1})
    columns = {"number": {"mask": {"fixed": "***"}}, "pin": {"skip": True}}
    elsewhere = f"{documents.name}_attic"
    wildcard = {"table": "*.*", "include": {"schemas": [documents.name, elsewhere]}}
    pipeline = from_documents(postgres, wildcard, {"table": "cards", "columns": columns})
    pipeline.catch_up()
    documents["cards"].rename("old")
    documents["cards"].insert_one({"_id": 2, "number": "secret"})
    documents["old"].update_one({}, {"$set": {"pin": "secret"}})
    pipeline.catch_up()
    assert pipeline.rows("old") == {1: {"_id": 1, "number": "***", "n": 1}}
    assert pipeline.rows("cards") == {2: {"_id": 2, "number": "***"}}

    try:
        documents.client.admin.command(
            "renameCollection", f"{documents.name}.old", to=f"{elsewhere}.far"
        )
        pipeline.catch_up()
    finally:
        documents.client.drop_database(elsewhere)
    assert postgres.database.rows(f"SELECT * FROM {elsewhere}.far") == [(1, "***", 1)]


def test_singlestore_renames(tmp_path, observed, postgres):
    """Tables that are made in one second have one identity there."""
    observed.execute(
        "CREATE TABLE cards (id int PRIMARY KEY, n int, number text)",
        "CREATE TABLE plain (id int PRIMARY KEY, title text)",
        "INSERT INTO cards VALUES (1, 1, 'secret')",
        "INSERT INTO plain VALUES (1, 'shown')",
    )
    entry = {"table": "cards", "columns": {"number": {"mask": {"fixed": "***"}}}}
    pipeline = Pipeline(tmp_path, observed, postgres, [f"{observed.name}.*", entry])

    def sent(table, column):
        return postgres.rows(f"{observed.name}.{table}", column)

    pipeline.catch_up()
    observed.execute(
        "ALTER TABLE cards CHANGE number pan",
        "ALTER TABLE cards DROP n",
        "ALTER TABLE plain ADD remark varchar(9) DEFAULT 'shown'",
    )
    pipeline.catch_up()
    assert sent("cards", "pan") == [("***",)]

    observed.execute(
        "ALTER TABLE cards RENAME TO old", "CREATE TABLE cards (id int PRIMARY KEY, number text)"
    )
    pipeline.catch_up()
    assert sent("old", "pan") == [("***",)]
    assert sent("plain", "title, remark") == [("shown", "shown")]
