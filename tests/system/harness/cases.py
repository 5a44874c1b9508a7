"""Plays the scripts under cases/ through a pipeline, and judges the target.

A case has two parts, divided by `-- START`. The tables whose names begin with `t` are replicated
after the first. `-- expect: retyped` marks a table that Rowtide must ask to drop where the target
cannot change a type.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.pipeline import Pipeline
from harness.waiting import eventually

FOLDER = Path(__file__).parent.parent / "cases"

# Where Rowtide is during the second part. "fresh" first runs when both parts are over.
MODES = ("stopped", "running", "fresh")


@dataclass(frozen=True)
class Case:
    name: str
    script: str

    @property
    def schema(self):
        """Each has its own, so that many can share a database and a process."""
        return self.name.replace("-", "_")

    def expects_drop(self, target):
        return "-- expect: retyped" in self.script and not target.alters_in_place

    def part(self, number):
        return self.script.split("-- START\n")[number - 1]


def load_cases(kind):
    paths = sorted((FOLDER / kind).glob("*.sql"))
    assert paths, f"no cases in {FOLDER / kind}"
    return [Case(path.stem, path.read_text("utf-8")) for path in paths]


def target_name(table):
    """Most cases call their table `t`, and some targets have no schemas to keep those apart."""
    return table.schema if table.name == "t" else table.name


class Rehearsal:
    """One pipeline that plays some cases in one mode. `faults` then lists each one's, by name."""

    def __init__(self, folder, source, target, cases, **defaults):
        self.source, self.target, self.cases = source, target, cases
        self.pipeline = Pipeline(
            folder, source, target, [], defaults={"on_bad_row": "quarantine", **defaults}
        )
        self.faults = {case.name: [] for case in cases}
        self._case_of = {case.schema: case for case in cases}
        self._tables = []
        self._expects_drop = any(case.expects_drop(target) for case in cases)

    def play(self, mode):
        self.source.execute(*(f"CREATE SCHEMA {schema}" for schema in self._case_of))
        self._run_part(1)
        if mode == "fresh":
            self._run_part(2)
        self._choose_tables()
        if self._tables and mode == "running":
            self._follow_second_part()
        elif mode != "fresh":
            self._catch_up()
            self._run_part(2)
            if self._expects_drop:
                self.pipeline.approve_drop()
        self._catch_up()
        if self._tables:
            self._record(self._judge())
            self._record(self._false_alarms())
        return self.faults

    def _run_part(self, number):
        self.source.psql(
            "".join(f"SET search_path = {c.schema};\n{c.part(number)}\n" for c in self.cases)
        )

    def _record(self, faults):
        for table, fault in faults:
            self.faults[self._case_of[table.schema].name].append(fault)

    def _replicate(self, tables):
        self._tables = tables
        self.pipeline.config["entities"] = [
            {"table": str(table), **({"to": target_name(table)} if table.name == "t" else {})}
            for table in tables
        ]

    def _choose_tables(self):
        """Leaves out those that `plan` refuses, which must be just the ones it should refuse."""
        self._replicate([table for table in self.source.tables() if table.name.startswith("t")])
        plan = self.pipeline.command("plan", expect=None)
        errors = {table: plan.entity(table)["errors"] for table in self._tables}
        for table, problems in errors.items():
            names = [column.name for column in self.source.read(table, "false").columns]
            if problems and not self.target.may_refuse_names(names):
                self._record([(table, f"was refused: {problems}")])
            self._record((table, f"names no fix: {p}") for p in problems if not p["fix"])
        if any(errors.values()):
            assert self.pipeline.catch_up(expect=1).problems
            assert self.source.leftovers() == []
        self._replicate([table for table, problems in errors.items() if not problems])

    def _catch_up(self):
        if not self._tables:
            return
        result = self.pipeline.catch_up(expect=None)
        stuck = [table for table in self._tables if result.entity(table)["state"] != "active"]
        self._record((table, f"is not active: {result.entity(table)}") for table in stuck)
        self._record(
            (table, f"was not written by the chosen method: {warning}")
            for table in self._tables
            for warning in result.entity(table)["warnings"]
            if warning["code"].endswith(".bulk_fallback")
        )
        parked = any(entity["quarantined"] for entity in result["entities"])
        assert result.status == (1 if stuck else 3 if parked else 0), result

    def _follow_second_part(self):
        faults = []

        def settled():
            process.require_alive()
            faults[:] = self._judge()
            assert not faults

        with self.pipeline.running(active=len(self._tables)) as process:
            self._run_part(2)
            if self._expects_drop:
                process.wait_for_log("would be dropped")
                self.pipeline.command("approve")
            with suppress(AssertionError):
                eventually(settled)
        self._record((table, f"while running: {fault}") for table, fault in faults)

    def _judge(self):
        """A row may be absent only if it is refused by name, for a value beyond the target."""
        parked = self.pipeline.quarantined()
        for table in self._tables:
            refused = {row["key"]: row for row in parked if row["table"] == str(table)}
            for found in self.pipeline.differences(table, to=target_name(table)):
                if found.kind != "missing" or found.key not in refused:
                    yield table, found
            for row in refused.values():
                if not self._is_justified(table, row):
                    yield table, f"refused a row that the target can hold: {row}"

    def _is_justified(self, table, refusal):
        contents = self.source.read(table, where=refusal["key"].replace(", ", " AND "))
        return any(
            row[column.name] is not None and self.target.may_refuse(column, row[column.name])
            for row in contents.rows
            for column in contents.columns
            if column.name == refusal["column"]
        )

    def _false_alarms(self):
        """`verify` must agree with our own judgement, so it may miss only the refused rows."""
        parked = [row["table"] for row in self.pipeline.quarantined()]
        result = self.pipeline.command("verify", expect=None)
        for table in self._tables:
            report = result.entity(table)
            too_many = report["missing"] > parked.count(str(table))
            if too_many or report["extra"] or report["different"] or report.get("problem"):
                yield table, f"verify reports {report}"
