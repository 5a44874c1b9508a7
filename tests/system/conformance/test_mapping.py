"""Column rules, masks, filters, constants and shared tables."""

import hashlib

SALT = "salt-b7e1"
HIDDEN = ("4111-card", "ada@example.com", "hunter2", "Lovelace", SALT)


def test_columns_are_skipped_renamed_and_retyped(pipeline, source, target):
    columns = {"v": {"skip": True}, "n": {"name": "label", "type": target.text_type}}
    pipeline.config["entities"] = [{"table": "t", "to": "renamed", "columns": columns}]
    planned = pipeline.command("plan").entity()
    assert [(c["source"], c["name"]) for c in planned["columns"]] == [("id", "id"), ("n", "label")]
    pipeline.catch_up()
    source.execute("UPDATE t SET n = NULL WHERE id = 1", "DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    assert target.tables() == ["renamed"]
    assert target.rows("renamed", "id", "label") == [(1, None), (3, "30")]
    assert all("v" not in row for row in target.read("renamed"))
    pipeline.command("verify")


def test_a_lossy_mapping_is_a_named_warning(new_pipeline, source, target):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, amount bigint, note text)")
    pipeline = new_pipeline(target, "t")

    def warnings():
        """Apart from the advice that a user with few grants gets."""
        planned = pipeline.command("plan").entity()["warnings"]
        return [each for each in planned if not each["code"].endswith(".optional_grants")]

    assert warnings() == []
    pipeline.config["entities"] = [
        {"table": "t", "columns": {"amount": {"type": target.int32_type}}}
    ]
    (warning,) = warnings()
    assert warning["code"]
    assert "amount" in warning["summary"]
    assert warning in pipeline.catch_up().entity()["warnings"]


def test_masked_and_skipped_values_reach_no_target_log_or_error(new_pipeline, source, target):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, card text, email text, pin text, name text);
           INSERT INTO t VALUES (1, 1, '4111-card', 'ada@example.com', 'hunter2', 'Ådå Lovelace'),
                                (2, 2, NULL, NULL, NULL, NULL)"""
    )
    columns = {
        "card": {"skip": True},
        "email": {"mask": {"hash": "sha-256", "salt": "${SALT}"}},
        "pin": {"mask": {"fixed": "***"}},
        "name": {"mask": {"truncate": 3}},
    }
    pipeline = new_pipeline(target, {"table": "t", "columns": columns})
    pipeline.env["SALT"] = SALT
    results = [pipeline.command("plan"), pipeline.catch_up()]

    target.forbid_negative("t", "n")
    source.execute(
        "INSERT INTO t SELECT 3, 3, card, email, pin, name FROM t WHERE id = 1",
        "INSERT INTO t SELECT 4, -1, card, email, pin, name FROM t WHERE id = 1",
    )
    results.append(pipeline.text("run", "--until", "caught-up", "--verbose", expect=1))
    pipeline.set(on_bad_row="quarantine")
    results += [pipeline.catch_up(expect=3), pipeline.command("quarantine list", expect=None)]
    digest = hashlib.sha256(f"{SALT}ada@example.com".encode()).hexdigest()
    assert target.rows("t", "id", "email", "pin", "name") == [
        (1, digest, "***", "Ådå"),
        (2, None, None, None),
        (3, digest, "***", "Ådå"),
    ]

    target.update("t", 1, email="spoilt")
    results.append(pipeline.command("verify", "--verbose", expect=1))
    assert results[-1].entity()["different"] == 1
    everything = "".join(result.output for result in results) + repr(target.read("t"))
    assert [secret for secret in HIDDEN if secret in everything] == []


def test_a_mask_that_could_merge_keys_fails_check(new_pipeline, source, target):
    source.execute(
        "CREATE TABLE t (email text PRIMARY KEY, n int); INSERT INTO t VALUES ('ab', 1), ('ac', 2)"
    )
    rule = {"mask": {"truncate": 1}}
    pipeline = new_pipeline(target, {"table": "t", "columns": {"email": rule}})
    assert "email" in pipeline.command("check", expect=1).complaint

    rule["mask"] = {"hash": "sha-256", "salt": SALT}
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE n = 1")
    pipeline.catch_up()
    assert target.rows("t", "n") == [(2,)]


def test_filters_agree_with_the_source_server(new_pipeline, source, target):
    filters = [
        "n >= 4 and n < 30",
        "n <> 5 and not (v = 'it''s')",
        "v in ('a', 'it''s') or n is null",
        "n not in (1, 2) and v is not null",
        "price > 9.5 or day <= '2024-01-03' and paid = true",
    ]
    rows = """SELECT i, nullif(i % 40, 7), (ARRAY['a', 'B', 'it''s', NULL])[i % 4 + 1],
                     i / 4.0, DATE '2024-01-01' + i % 5, i % 3 = 0 FROM generate_series(1, 60) i"""
    tables = {f"t{number}": where for number, where in enumerate(filters)}
    for table in tables:
        source.execute(
            f"""CREATE TABLE {table} (id int PRIMARY KEY, n int, v text, price numeric(6,2),
                                      day date, paid bool);
                INSERT INTO {table} {rows}"""
        )
    pipeline = new_pipeline(target, *({"table": t, "where": w} for t, w in tables.items()))

    def catch_up_and_compare():
        pipeline.catch_up()
        for table, where in tables.items():
            assert 0 < target.count(table) < 60
            pipeline.assert_equal(table, where=where)

    catch_up_and_compare()
    # Rows move into each filter, and out of it.
    change = "n = nullif(id * 7 % 41, 3), v = lower(nullif(v, 'a')), price = 15 - price"
    source.execute(*(f"UPDATE {table} SET {change}" for table in tables))
    catch_up_and_compare()
    pipeline.command("verify")


def test_a_filter_can_test_a_skipped_large_column_and_can_change(new_pipeline, source, target):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, big text);
           ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO t VALUES (1, 0, repeat('x', 9000)), (2, 0, NULL)"""
    )
    entity = {"table": "t", "where": "big is not null", "columns": {"big": {"skip": True}}}
    pipeline = new_pipeline(target, entity)
    pipeline.catch_up()
    source.execute("UPDATE t SET n = 1")
    pipeline.catch_up()
    assert target.rows("t", "id", "n") == [(1, 1)]

    entity["where"] = "big is null"
    assert pipeline.catch_up().entity()["resync_reason"]
    assert target.rows("t", "id", "n") == [(2, 1)]


def test_entities_that_share_a_table_keep_to_their_own_rows(new_pipeline, source, target):
    regions = ("east", "west")
    for region in regions:
        source.execute(
            f"""CREATE TABLE {region} (id int PRIMARY KEY, n int);
                INSERT INTO {region} VALUES (1, 0), (2, 0)"""
        )
    entities = [
        {"table": region, "to": "sales", "columns": {"region": {"constant": region}}}
        for region in regions
    ]
    pipeline = new_pipeline(target, *entities, defaults={"existing": "empty"})

    def stored():
        return sorted(target.rows("sales", "region", "id", "n"))

    pipeline.catch_up()
    assert stored() == [("east", 1, 0), ("east", 2, 0), ("west", 1, 0), ("west", 2, 0)]
    source.execute("DELETE FROM east WHERE id = 1", "UPDATE west SET n = 5 WHERE id = 2")
    pipeline.command("resync", "east")
    pipeline.command("verify")
    assert stored() == [("east", 2, 0), ("west", 1, 0), ("west", 2, 5)]
    source.execute("TRUNCATE west")
    pipeline.catch_up()
    assert stored() == [("east", 2, 0)]

    del pipeline.config["entities"][0]
    source.execute("INSERT INTO west VALUES (2, 7)")
    pipeline.command("resync")
    assert stored() == [("east", 2, 0), ("west", 2, 7)]


def test_two_tables_never_meet_in_one_by_accident(new_pipeline, source, target):
    for schema in ("east", "west"):
        source.execute(
            f"""CREATE SCHEMA {schema}; CREATE TABLE {schema}.t (id int PRIMARY KEY, v text);
                INSERT INTO {schema}.t VALUES (1, '{schema}')"""
        )
    pipeline = new_pipeline(target, "east.t", "west.t")
    checked = pipeline.command("check", expect=None)
    if checked.problems:
        assert all(name in checked.complaint for name in ("east.t", "west.t"))
    else:
        pipeline.sync()


def test_rules_stay_with_a_renamed_table_and_reach_its_children(new_pipeline, source, target):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, card text, pin text);
           INSERT INTO t VALUES (1, '4111-card', 'hunter2')"""
    )
    columns = {"card": {"mask": {"fixed": "***"}}, "pin": {"skip": True}}
    pipeline = new_pipeline(target, "public.*", {"table": "t", "columns": columns})
    pipeline.catch_up()
    source.execute(
        """ALTER TABLE t RENAME TO former; CREATE TABLE t (LIKE former INCLUDING ALL);
           CREATE TABLE child (PRIMARY KEY (id)) INHERITS (former);
           INSERT INTO child VALUES (2, '4111-card', 'hunter2')"""
    )
    pipeline.catch_up()
    for table, keys in (("former", [1, 2]), ("child", [2])):
        assert target.rows(table, "id", "card") == [(key, "***") for key in keys]
        assert "hunter2" not in str(target.read(table))
