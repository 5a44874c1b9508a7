"""Real Debezium and Rowtide capture the same changes, and their records are compared."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from devtools.servers.debezium import postgres_connector
from harness.program import Process, rowtide
from harness.waiting import eventually

SET_UP, CHANGES = (Path(__file__).parent / "compared.sql").read_text().split("-- START\n")
TABLES = ["numbers", "words", "times", "lists", "defaults", "Odd_Name", "whole", "keyless", "last"]
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"

# Rowtide never sends a default in place of NULL, so Debezium is told not to.
COMMON = {
    "value.converter": JSON_CONVERTER,
    "value.converter.replace.null.with.default": "false",
    "topic.creation.default.partitions": "3",
    "topic.creation.default.replication.factor": "1",
}
MODES = {
    "usual": {},
    "strings": {
        "decimal.handling.mode": "string",
        "binary.handling.mode": "hex",
        "time.precision.mode": "adaptive_time_microseconds",
        "interval.handling.mode": "string",
        "hstore.handling.mode": "map",
        "include.unknown.datatypes": "true",
        "skipped.operations": "none",
        "column.exclude.list": "public.Odd Name.secret",
        "column.mask.hash.SHA-256.with.salt.pepper": ".*email",
        "column.mask.hash.v2.MD5.with.salt.pepper": ".*card",
        "column.truncate.to.6.chars": ".*note,public\\.words\\.[vc]",
        "column.mask.with.3.chars": "public.keyless.v",
    },
    "connect": {
        "decimal.handling.mode": "double",
        "binary.handling.mode": "base64-url-safe",
        "time.precision.mode": "connect",
        "tombstones.on.delete": "false",
        "column.propagate.source.type": "public\\.(numbers|times|words)\\.(?!free).*",
        "datatype.propagate.source.type": ".*varchar",
    },
    "rewritten": {
        "binary.handling.mode": "base64",
        "value.converter.decimal.format": "NUMERIC",
        "transforms": "flat",
        "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.flat.replace.null.with.default": "false",
        "transforms.flat.delete.tombstone.handling.mode": "rewrite-with-tombstone",
        "transforms.flat.add.fields": "op,table:from,source.snapshot,lsn",
        "transforms.flat.add.headers": "op,db",
    },
    "bare": {
        "key.converter": JSON_CONVERTER,
        "key.converter.schemas.enable": "false",
        "value.converter.schemas.enable": "false",
        "transforms": "flat",
        "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.flat.replace.null.with.default": "false",
    },
}

# Clocks, positions and versions.
UNSTEADY = {"version", "ts_ms", "ts_us", "ts_ns", "sequence", "lsn", "__lsn", "txId"}


def comparable(record):
    """Numbers keep their spelling, and objects their order."""
    document = record.raw_value and json.loads(record.raw_value, parse_float=str)
    payload = document["payload"] if document and "payload" in document else document
    for part in (payload, payload and payload.get("source")):
        for name in UNSTEADY & set(part or ()):
            part[name] = "unsteady"
        # The converter's setting above also keeps this default from Debezium's own field.
        for name in {"snapshot", "__source_snapshot"} & set(part or ()):
            # Rowtide copies several tables at once, so any may be the first or last of all.
            part[name] = (part[name] or "false").removesuffix("_in_data_collection")
    headers = record.headers | {"__debezium.context.runId": b"unsteady"}
    return {
        "partition": record.partition if record.raw_key else None,
        "key": record.raw_key,
        "headers": headers,
        "has_value": record.raw_value is not None,
        "value": document,
    }


def differences(theirs, ours, path=""):
    if isinstance(theirs, dict) and isinstance(ours, dict) and list(theirs) == list(ours):
        for name in theirs:
            yield from differences(theirs[name], ours[name], f"{path}/{name}")
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for index, pair in enumerate(zip(theirs, ours, strict=True)):
            label = pair[0].get("field", index) if isinstance(pair[0], dict) else index
            yield from differences(*pair, f"{path}/{label}")
    elif theirs != ours or type(theirs) is not type(ours) or isinstance(theirs, dict):
        yield f"{path}: Debezium has {str(theirs)[:400]}, Rowtide has {str(ours)[:400]}"


def in_order(records):
    """Each key's records in their order. Those with no key have none across partitions."""
    found = [comparable(record) for record in records]
    return sorted(found, key=lambda one: one["key"] or json.dumps(one["value"]).encode())


def as_rowtides(properties):
    """The same connector, on a slot of its own, writing to ours.TOPIC."""
    slot = properties["slot.name"] + "_ours"
    return properties | {
        "slot.name": slot,
        "publication.name": slot,
        "transforms": ",".join(filter(None, [properties.get("transforms"), "ours"])),
        "transforms.ours.type": "org.apache.kafka.connect.transforms.RegexRouter",
        "transforms.ours.regex": "(.*)",
        "transforms.ours.replacement": "ours.$1",
    }


def has_snapshot(debezium, name):
    assert debezium.is_running(name)
    assert debezium.offsets(name)["offsets"]


def test_records_are_the_same(source, kafka, topics, debezium, tmp_path):
    source.psql(SET_UP)
    names = {mode: f"{source.name}_{mode}" for mode in MODES}
    flags = ["--kafka", kafka.address, "--state", tmp_path]
    with ExitStack() as running:
        for mode, name in names.items():
            properties = postgres_connector(source.url, name) | COMMON | MODES[mode]
            (tmp_path / f"{name}.json").write_text(json.dumps(as_rowtides(properties)))
            debezium.register(properties)
            running.callback(debezium.remove, name)
            process = running.enter_context(Process("run", tmp_path / f"{name}.json", *flags))
            process.wait_for_log("is active", times=len(TABLES))
        for name in names.values():
            eventually(partial(has_snapshot, debezium, name))
        source.psql(CHANGES)
        for name in names.values():
            topics.wait_for(f"{name}.public.last", 41)

    found = []
    for mode, name in names.items():
        rowtide("run", tmp_path / f"{name}.json", *flags, "--until", "caught-up")
        for table in TABLES:
            theirs = in_order(topics.read(f"{name}.public.{table}"))
            ours = in_order(topics.read(f"ours.{name}.public.{table}"))
            assert theirs
            found += differences(theirs, ours, f"{mode}/{table}")
    # An array of labels can hold NULL, which Debezium's schema denies.
    unlisted = [line for line in found if "/m/items/optional" not in line]
    assert not unlisted, "\n".join(unlisted[:20])
