"""The workload on MongoDB. A statement is a collection's name and an operation on it."""

from pymongo import DeleteMany, DeleteOne, InsertOne, ReplaceOne, UpdateMany, UpdateOne

from harness.faults.workload import NOTE, Workload
from harness.tables import Column, Contents, Table


class DocumentWorkload(Workload):
    """The server changes no key, and has no TRUNCATE. Fields take the place of columns."""

    system = "mongodb"
    key = "_id"

    def table(self, name):
        return Table(self.database.name, name)

    def read(self, name):
        documents = list(self.database[name].find())
        names = sorted({field for one in documents for field in one if one[field] is not None})
        types = dict.fromkeys(("note", "card", "pin"), ("text", "text"))
        columns = [Column(each, *types.get(each, ("bigint", "int8")), False) for each in names]
        rows = [
            {field: None if one.get(field) is None else str(one[field]) for field in names}
            for one in documents
        ]
        return Contents(columns, ["_id"], rows)

    def commit_huge(self):
        self.commit(
            ("busy", DeleteMany({"$or": [{"_id": {"$gte": 1000}}, {"_id": self._key()}]})),
            *(("busy", InsertOne({"_id": 1000 + i, "note": NOTE * 2400})) for i in range(120)),
            ("busy", UpdateMany({}, {"$inc": {"n": 1}})),
            ("busy", DeleteMany({"_id": {"$gt": 1001}})),
        )

    def add_column(self, default=None):
        dropped = [self._added_columns.pop(0)] if len(self._added_columns) > 2 else []
        self._added_columns.append(field := next(self._column_names))
        stages = [{"$set": {field: default or 0}}, *({"$unset": each} for each in dropped)]
        if default:  # Another collection takes the name, and no event tells of its documents.
            self.database["shifting"].aggregate([*stages, {"$out": "shifting"}])
        else:
            self.database["shifting"].update_many({}, stages)

    def alter(self):
        self.add_column(self.chance.choice([None, None, 7]))

    def _create(self, table):
        self.database.database.create_collection(table)

    def _transact(self, statements, commits=True):
        with self.database.client.start_session() as session:
            session.start_transaction()
            for table, operation in statements:
                self.database[table].bulk_write([operation], session=session)
            session.commit_transaction() if commits else session.abort_transaction()

    def _fields(self, number, note):
        return {"n": number, "note": note, "card": self._secret(), "pin": self._secret()}

    def _entry(self, number, note):
        return "ledger", InsertOne({"_id": number} | self._fields(0, note))

    def _upsert(self, table, key):
        return table, ReplaceOne({"_id": key}, self._fields(self._key(), self._note()), True)

    def _delete_below(self, table, key):
        return table, DeleteMany({"_id": {"$lt": key}})

    def _changes(self, table, number, key, other):
        one, several = {"_id": key}, {"_id": {"$gte": key, "$lte": key + 5}}
        return [
            [self._upsert(table, key)],
            [self._upsert(table, key), self._upsert(table, other)],
            [(table, UpdateMany(several, {"$set": {number: other}}))],
            [(table, UpdateOne(one, {"$set": {"note": self._note()}}))],
            [(table, UpdateOne(one, {"$unset": {"note": ""}}))],
            [(table, UpdateOne(one, {"$set": {"card": self._secret(), "pin": self._secret()}}))],
            [(table, DeleteOne(one))],
            [(table, DeleteOne(one)), self._upsert(table, other)],
        ]
