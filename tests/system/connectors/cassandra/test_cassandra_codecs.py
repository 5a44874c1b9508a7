"""Rowtide's bytes for each CQL type, and its tokens, against those of the Python driver.

No server takes part. The program `cassandra_codec`, built beside Rowtide, answers for its code.
"""

import datetime
import ipaddress
import math
import os
import re
import struct
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest
from cassandra import cqltypes
from cassandra.metadata import Murmur3Token
from cassandra.query import SimpleStatement
from cassandra.util import Date, Duration, Time
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness import pg_text

PROTOCOL = 4
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


class Probe(subprocess.Popen):
    def ask(self, *words):
        """None if it refuses."""
        print(*words, file=self.stdin, flush=True)
        outcome, _, answer = self.stdout.readline().removesuffix("\n").partition(" ")
        assert outcome in ("ok", "refused"), f"{outcome} {answer}"
        return answer if outcome == "ok" else None

    def encode(self, cql_type, text):
        answer = self.ask("encode", cql_type, text.encode().hex())
        return None if answer is None else bytes.fromhex(answer)

    def show(self, cql_type, raw):
        return bytes.fromhex(self.ask("show", cql_type, raw.hex())).decode()

    def token(self, components):
        return int(self.ask("token", *(each.hex() for each in components)))


@pytest.fixture(scope="module")
def probe():
    program = Path(os.environ["ROWTIDE"]).with_name("cassandra_codec")
    with Probe([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as running:
        yield running


class Sample(NamedTuple):
    text: str  # As PostgreSQL spells it.
    value: object  # As the driver takes it.


def spelled(values, spell=str):
    return values.map(lambda value: Sample(spell(value), value))


def integers(bits):
    return spelled(st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1))


def floats(width):
    names = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    values = st.floats(width=width, allow_nan=False) | st.just(math.nan)
    return spelled(values, lambda value: names.get(repr(value), repr(value)))


def clock(microseconds):
    seconds, fraction = divmod(microseconds, 10**6)
    whole = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return whole + f".{fraction:06}".rstrip("0").rstrip(".")


def calendar_days(last_year):
    """Each is its text, and its era. The calendar repeats every 400 years, from the year 0."""

    def spell(day, cycles):
        year = day.year + 400 * cycles
        return (f"{year:04}-{day:%m-%d}", "") if year > 0 else (f"{1 - year:04}-{day:%m-%d}", " BC")

    days = st.dates(datetime.date(2000, 1, 1), datetime.date(2399, 12, 31))
    return st.builds(spell, days, st.integers(-16, 1) | st.integers(0, last_year // 400 - 6))


def date(day):
    text = "".join(day)
    return Sample(text, Date(pg_text.microseconds_since_1970(text) // (86_400 * 10**6)))


def timestamp(day, microseconds):
    text = f"{day[0]} {clock(microseconds)}+00{day[1]}"
    return Sample(text, pg_text.microseconds_since_1970(text) // 1000)


def duration(sign, months, days, microseconds):
    counts = {"year": sign * (months // 12), "mon": sign * (months % 12), "day": sign * days}
    parts = [f"{n} {unit}{'s' * (n != 1)}" for unit, n in counts.items() if n]
    if microseconds or not parts:
        parts.append("-" * (sign < 0 < microseconds) + clock(microseconds))
    return Sample(" ".join(parts), Duration(sign * months, sign * days, sign * microseconds * 1000))


def array(elements):
    def spell(text):
        if text and text.upper() != "NULL" and not re.search(r'[{},"\\\s]', text):
            return text
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

    text = "{" + ",".join(spell(each.text) for each in elements) + "}"
    return Sample(text, [each.value for each in elements])


# Lengths change at the powers of two.
LARGE_INTEGERS = st.integers(-(10**80), 10**80) | st.builds(
    lambda sign, power, step: sign * 2**power + step,
    *(st.sampled_from([1, -1]), st.integers(0, 200), st.integers(-1, 1)),
)
DECIMALS = st.builds(lambda n, scale: Decimal(f"{n}e-{scale}"), LARGE_INTEGERS, st.integers(0, 90))
TIMES = st.integers(0, 86_400 * 10**6 - 1)
INT31 = st.integers(0, 2**31 - 1)

CODECS = {
    "boolean": (cqltypes.BooleanType, spelled(st.booleans(), lambda value: "ft"[value])),
    "tinyint": (cqltypes.ByteType, integers(8)),
    "smallint": (cqltypes.ShortType, integers(16)),
    "int": (cqltypes.Int32Type, integers(32)),
    "bigint": (cqltypes.LongType, integers(64)),
    "varint": (cqltypes.IntegerType, spelled(LARGE_INTEGERS)),
    "decimal": (cqltypes.DecimalType, spelled(DECIMALS, "{:f}".format)),
    "float": (cqltypes.FloatType, floats(32)),
    "double": (cqltypes.DoubleType, floats(64)),
    "text": (cqltypes.UTF8Type, spelled(st.text())),
    "ascii": (cqltypes.AsciiType, spelled(st.text(st.characters(codec="ascii")))),
    "blob": (cqltypes.BytesType, spelled(st.binary(), lambda value: f"\\x{value.hex()}")),
    "uuid": (cqltypes.UUIDType, spelled(st.uuids(allow_nil=True))),
    "timeuuid": (cqltypes.TimeUUIDType, spelled(st.uuids(version=1))),
    "inet": (cqltypes.InetAddressType, spelled(st.ip_addresses().map(str))),
    "date": (cqltypes.SimpleDateType, calendar_days(5_874_897).map(date)),
    "time": (cqltypes.TimeType, TIMES.map(lambda us: Sample(clock(us), Time(us * 1000)))),
    "timestamp": (cqltypes.DateType, st.builds(timestamp, calendar_days(294_276), TIMES)),
    "duration": (
        cqltypes.DurationType,
        st.builds(duration, st.sampled_from([1, -1]), INT31, INT31, st.integers(0, 2**63 // 1000)),
    ),
}


@pytest.mark.parametrize("name", CODECS)
@seeded
@given(st.data())
def test_a_value_has_the_drivers_bytes(probe, name, data):
    codec, samples = CODECS[name]
    sample = data.draw(samples)
    assert probe.encode(name, sample.text) == codec.serialize(sample.value, PROTOCOL)


@pytest.mark.parametrize("name", CODECS)
@settings(seeded, max_examples=25)
@given(st.data())
def test_a_list_has_the_drivers_bytes(probe, name, data):
    codec, samples = CODECS[name]
    sample = array(data.draw(st.lists(samples, max_size=4)))
    expected = cqltypes.ListType.apply_parameters([codec]).serialize(sample.value, PROTOCOL)
    assert probe.encode(f"frozen<list<{name}>>", sample.text) == expected


@pytest.mark.parametrize("name", sorted(CODECS.keys() - {"duration"}))
@settings(seeded, max_examples=50)
@given(st.data())
def test_a_key_is_shown_as_text_that_means_the_same(probe, name, data):
    codec, samples = CODECS[name]
    sample = data.draw(samples)
    stored = codec.serialize(sample.value, PROTOCOL)
    shown = probe.show(name, stored)
    match name:
        case "float" | "double":
            assert codec.serialize(float(shown), PROTOCOL) == stored
        case "inet":
            assert ipaddress.ip_address(shown) == ipaddress.ip_address(sample.text)
        case "timestamp":
            assert pg_text.microseconds_since_1970(shown) == sample.value * 1000
        case _:
            assert shown == sample.text


@pytest.mark.parametrize(("name", "bits"), [("tinyint", 8), ("smallint", 16), ("int", 32)])
@settings(seeded, max_examples=25)
@given(st.integers(0, 2**62), st.booleans())
def test_an_integer_that_the_driver_refuses_is_refused(probe, name, bits, excess, negative):
    value = 2 ** (bits - 1) + excess
    value = ~value if negative else value
    with pytest.raises(struct.error):
        CODECS[name][0].serialize(value, PROTOCOL)
    assert probe.encode(name, str(value)) is None


@settings(seeded, max_examples=500)
@given(st.lists(st.binary(max_size=70), min_size=1, max_size=4).filter(lambda key: key != [b""]))
@example([b"\xff" * 15])  # Cassandra takes the bytes after the last block of 16 as signed.
@example([b"\x80" * 65_535, b""])
def test_a_partition_key_has_the_drivers_token(probe, components):
    statement = SimpleStatement("")
    statement.routing_key = components  # The driver joins them.
    assert probe.token(components) == Murmur3Token.from_key(statement.routing_key).value
