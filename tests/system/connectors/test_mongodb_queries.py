"""The query studio on MongoDB: the shell's ordinary reads, and values as they were stored."""

import uuid
from datetime import UTC, datetime

import pytest
from bson import DatetimeMS

from harness.hub_pipeline import HubPipeline
from harness.studio import Studio


@pytest.fixture
def studio(hub, from_documents, documents, postgres):
    documents["t"].insert_many(
        {"_id": i, "n": i * 10, "kind": kind} for i, kind in enumerate(["a", "b", "a", None], 1)
    )
    pipeline = HubPipeline(hub, from_documents(postgres, "t"))
    pipeline.save()
    return Studio(pipeline)


def test_the_shells_ordinary_reads_are_answered(studio, documents):
    answers = {
        "db.t.count()": ["4"],
        "db.t.count({n: 0})": ["0"],
        "db.t.countDocuments({n: 0})": ["0"],
        "db.nothing.countDocuments()": ["0"],
        "db.t.countDocuments({}, {skip: 1, limit: 2})": ["2"],
        "db.t.estimatedDocumentCount()": ["4"],
        "db.nothing.estimatedDocumentCount()": ["0"],
        "db.t.find({kind: 'a'}).count()": ["2"],
        "db.t.find().sort({n: 1}).skip(3).size()": ["1"],
        "db.t.find({n: 0}).toArray().length": ["0"],
        "db.t.aggregate([{$match: {n: 0}}, {$count: 'none'}])": ["0"],
        "db.t.distinct('kind')": [None, "a", "b"],
        "db.t.distinct('n', {kind: 'a'})": ["10", "30"],
        "db.t.distinct('n').length": ["4"],
        "db.t.find({n: 20}).toArray()": ["2"],
        "db['t'].find({n: 20}).pretty();": ["2"],
        "db.t.find({n: 20}).forEach(printjson)": ["2"],
        "db.t.find({}, {}, {sort: {n: -1}, limit: 1}).batchSize(1).maxTimeMS(5)": ["4"],
        "db.t.find().projection({_id: 0, n: 1}).limit(1)": ["10"],
        "db.t.aggregate([{$match: {n: 30}}], {allowDiskUse: true}).toArray()": ["3"],
        "db.t.aggregate([{$match: {n: 30}}], {explain: false, cursor: {}})": ["3"],
        "db.t.aggregate({$sort: {n: -1}}, {$limit: 1})": ["4"],
        f"use {documents.name}\nshow collections": ["t"],
        "db.getCollectionNames()": ["t"],
    }
    for text, first_column in answers.items():
        assert [row[0] for row in studio.rows(text)] == first_column, text
    mentions = {
        "db.t.getIndexes()": "_id_",
        "db.t.stats()": f"{documents.name}.t",
        "db.stats()": documents.name,
        "show dbs": documents.name,
        "db.t.find({n: 1}).explain()": "COLLSCAN",
        "db.t.explain('executionStats').aggregate([{$match: {n: 1}}])": "totalDocsExamined",
    }
    for text, word in mentions.items():
        assert word in str(studio.rows(text)), text
    assert studio.run("db.t.distinct('n')", max_rows=3)["truncated"] == "rows"

    assert studio.refused("db.t.find().shuffle()")["code"] == "query.invalid"
    for ending in [".toArray()", ".count()", ".explain('executionStats')"]:
        problem = studio.refused("db.t.aggregate({$out: 'copy'})" + ending)
        assert problem["code"] == "query.not_read_only"
    assert documents.tables() == ["t"]


def test_values_read_as_they_were_stored(studio, documents):
    born, key = datetime(1960, 2, 3, tzinfo=UTC), uuid.uuid4()
    inner = {"price": 19.99, "at": [born, DatetimeMS(-1)]}
    documents["v"].insert_one(
        {"_id": key, "born": born, "inner": inner, "bytes": b"\0\xff", "odd": float("-inf")}
    )
    assert studio.rows("db.v.find({born: ISODate('1960-02-03')})") == [
        [
            str(key),
            "1960-02-03T00:00:00Z",
            '{ "price" : 19.99, "at" : [ { "$date" : "1960-02-03T00:00:00Z" }, '
            '{ "$date" : "1969-12-31T23:59:59.999Z" } ] }',
            "\\x00ff",
            "-Infinity",
        ]
    ]
