"""Documents on their way to tables: sampled columns, later fields, strays and rules."""

import datetime
import hashlib
import uuid

import bson
import pytest


def sampling(pipeline, **settings):
    pipeline.config["source"] = {"url": pipeline.source.url, **settings}
    return pipeline


def column_types(pipeline):
    query = f"""SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                WHERE attrelid = '{pipeline.source.name}.t'::regclass
                  AND attnum > 0 AND NOT attisdropped"""
    return dict(pipeline.targets["main"].database.rows(query))


def test_each_type_gets_a_column_and_nested_values_are_json(from_documents, documents, postgres):
    moment = datetime.datetime(2024, 2, 3, 4, 5, 6, 789000, tzinfo=datetime.UTC)
    first = {
        "Text": "é\t\\",
        "whole": 1,
        "real": 2,
        "money": bson.Decimal128("1.20E+3"),
        "flag": True,
        "at": moment,
        "uuid": uuid.uuid4(),
        "bytes": b"\x00\xff",
        "ref": bson.ObjectId(),
        "nested": {"at": moment, "list": [1, 2.5, None, {"id": bson.ObjectId()}]},
        "mixed": [1],
        "never": None,
    }
    second = {"whole": bson.Int64(2**62), "real": 0.1, "money": 3, "mixed": {"a": "b"}}
    documents["t"].insert_many([dict(first), dict(second)])
    pipeline = from_documents(postgres, "t")
    pipeline.sync()
    assert column_types(pipeline) == {
        "_id": "character varying(24)",
        "Text": "text",
        "whole": "bigint",
        "real": "double precision",
        "money": "numeric",
        "flag": "boolean",
        "at": "timestamp(3) with time zone",
        "uuid": "uuid",
        "bytes": "bytea",
        "ref": "character varying(24)",
        "nested": "json",
        "mixed": "json",
    }
    documents["t"].insert_many([first, second])
    documents["t"].update_many({}, {"$set": {"flag": False}})
    pipeline.sync()
    pipeline.command("verify")


@pytest.mark.parametrize("run", ["catch_up", "copy"])
def test_a_field_that_the_sample_missed_is_added_by_the_copy(
    from_documents, documents, postgres, run
):
    documents.fill("t", 600)
    documents["t"].update_one({"_id": 300}, {"$set": {"rare": "here"}})
    documents["t"].update_one({"_id": 500}, {"$set": {"rarer": 1.5}})
    pipeline = sampling(from_documents(postgres, "t"), sample_size=2)
    assert "rare" not in pipeline.text("plan").stdout
    getattr(pipeline, run)()
    pipeline.assert_equal()


def test_a_later_field_is_a_schema_change_and_its_column_stays(from_documents, documents, postgres):
    documents.database.create_collection("t")  # Not even the type of `_id` is known yet.
    pipeline = from_documents(postgres, "t")
    with pipeline.running():
        documents["t"].insert_one({"_id": 1})
        pipeline.wait_until_equal()
        documents["t"].update_one({"_id": 1}, {"$set": {"later": 5}})
        pipeline.wait_until_equal()
    documents["t"].replace_one({"_id": 1}, {"other": "x"})
    pipeline.set(on_dropped_column="drop")
    pipeline.sync()
    assert column_types(pipeline) == {"_id": "bigint", "later": "bigint", "other": "text"}


def test_another_type_of_id_holds_until_the_table_is_dropped(from_documents, documents, postgres):
    documents["t"].insert_one({"n": 1})
    pipeline = from_documents(postgres, "t")
    pipeline.sync()
    documents["t"].drop()
    documents["t"].insert_one({"_id": 1, "n": 2})
    held = pipeline.catch_up(expect=1)
    assert held.codes == ["schema.cannot_follow"]
    assert "Drop the target table" in held.complaint
    postgres.database.execute(f"DROP TABLE {documents.name}.t")
    pipeline.sync()


def test_hold_lets_a_new_field_get_its_mask_and_ignore_skips_it(from_documents, things, postgres):
    held = from_documents(postgres, {"table": "t", "on_schema_change": "hold"})
    ignoring = from_documents(postgres, {"table": "t", "to": "u", "on_schema_change": "ignore"})
    held.sync()
    ignoring.catch_up()
    things.insert_one({"_id": 4, "n": 40, "secret": "hidden"})
    ignoring.catch_up()
    assert ignoring.rows("u")[4] == {"_id": 4, "n": 40}

    assert held.catch_up(expect=1).codes == ["schema.held"]
    mask = {"secret": {"mask": {"hash": "sha-256", "salt": "pepper"}}}
    held.config["entities"] = [{"table": "t", "columns": mask}]
    held.catch_up()
    assert held.rows("t")[4]["secret"] == hashlib.sha256(b"pepperhidden").hexdigest()


def test_a_value_of_another_type_is_a_bad_row(from_documents, things, postgres):
    pipeline = from_documents(postgres, "t")
    pipeline.sync()
    things.insert_one({"_id": 4, "n": "many"})
    things.insert_one({"_id": 5, "n": 50.0})  # MongoDB holds it equal to the whole number.
    complaint = pipeline.catch_up(expect=1).complaint
    assert "_id=4" in complaint
    assert "`n`" in complaint
    assert "many" not in complaint

    things.update_one({"_id": 1}, {"$set": {"v": 7}})
    things.insert_one({"_id": "five", "n": 5})
    pipeline.set(on_bad_row="quarantine")
    pipeline.catch_up(expect=3)
    assert sorted(row["key"] for row in pipeline.quarantined()) == ['_id="five"', "_id=1", "_id=4"]
    assert sorted(pipeline.rows("t")) == [1, 2, 3, 5]
    pipeline.command("verify", expect=1)

    things.update_one({"_id": 1}, {"$set": {"v": "mended"}})
    things.delete_one({"_id": "five"})
    pipeline.command("quarantine retry", expect=None)
    assert [row["key"] for row in pipeline.quarantined()] == ["_id=4"]
    sampling(pipeline, json_fields=["t.n"]).catch_up()
    assert [pipeline.rows("t")[key]["n"] for key in (1, 4)] == [10, "many"]


def test_rules_and_filters_apply_to_columns(from_documents, things, postgres):
    columns = {"v": {"mask": {"fixed": "***"}}, "x": {"if_unfit": "null"}, "gone": {"skip": True}}
    things.update_one({"_id": 2}, {"$set": {"x": 1, "gone": "secret"}})
    entity = {"table": "t", "columns": columns, "where": "n < 25", "on_bad_row": "quarantine"}
    pipeline = sampling(from_documents(postgres, entity), sample_size=1)
    pipeline.catch_up()
    things.update_one({"_id": 1}, {"$set": {"n": 99}})
    things.update_one({"_id": 2}, {"$set": {"x": "stray", "gone": 5}})
    things.insert_one({"_id": 4, "n": "no number"})  # The filter cannot judge it.
    things.insert_one({"_id": 5, "n": 5, "v": {"stray": "secret"}})
    pipeline.catch_up(expect=3)
    assert pipeline.rows("t") == {2: {"_id": 2, "n": 20, "v": "***"}}
    assert sorted(row["key"] for row in pipeline.quarantined()) == ["_id=4", "_id=5"]


def test_a_rule_waits_for_its_field(from_documents, things, postgres):
    columns = {"ssn": {"mask": {"fixed": "***"}}, "pin": {"skip": True}, "later": {"name": "came"}}
    pipeline = from_documents(postgres, {"table": "t", "columns": columns})
    assert [each["code"] for each in pipeline.catch_up().warnings] == ["mapping.absent_field"] * 3
    things.insert_one({"_id": 4, "SSN": "secret", "Pin": "secret"})
    pipeline.catch_up()
    things.insert_one({"_id": 5, "ssn": "secret", "SSN": "secret", "pin": "secret", "later": 1})
    assert pipeline.catch_up().warnings == []
    assert [pipeline.rows("t")[key] for key in (4, 5)] == [
        {"_id": 4, "SSN": "***"},
        {"_id": 5, "SSN": "***", "ssn": "***", "came": 1},
    ]


def test_rules_that_cannot_apply_are_refused_by_name(from_documents, things, both):
    mask = {"mask": {"fixed": "x"}}
    things.insert_one({"_id": 4, "address": {"zip": "1"}})
    for target, rules, code in [
        ("mirror", {"columns": {"v": mask}}, "mapping.whole_documents"),
        ("mirror", {"columns": {"document": mask}}, "mapping.whole_documents"),
        ("mirror", {"where": "n > 1"}, "mapping.whole_documents"),
        ("mirror", {"document_key": {"prefix": "p"}}, "mapping.whole_documents"),
        ("tables", {"key": ["n"]}, "mapping.document_key"),
        ("tables", {"columns": {"address.zip": mask}}, "mapping.unknown_column"),
    ]:
        pipeline = from_documents(both[target], {"table": "t", **rules})
        assert pipeline.catch_up(expect=1).codes == [code]
        assert both[target].tables() == []
