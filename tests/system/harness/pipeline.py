"""One pipeline: its file, its state folder, its commands, and whether its targets are right."""

import json
import re
from contextlib import contextmanager
from dataclasses import replace

from harness.database import unique_name
from harness.program import Process, rowtide
from harness.tables import Table
from harness.waiting import PATIENCE, eventually


class Pipeline:
    """Tests change `config` freely: the file is written anew for every command."""

    def __init__(self, folder, source, targets, entities, **settings):
        self.name = unique_name("p")
        self.source = source
        self.targets = targets if isinstance(targets, dict) else {"main": targets}
        self.file = folder / f"{self.name}.yaml"
        self.state = folder / f"{self.name}-state"
        self.env = {}
        self.config = {
            "name": self.name,
            "source": source.url,
            "targets": {name: target.url for name, target in self.targets.items()},
            "entities": list(entities),
            **settings,
        }
        self._background = None

    @property
    def slot(self):
        """Also the name of its publication."""
        return f"rowtide_{self.name}"

    def set(self, **settings):
        """Sets these for every entity."""
        self.config.setdefault("defaults", {}).update(settings)

    def set_target(self, target="main", **settings):
        """Gives it the long form, with these settings."""
        known = self.config["targets"][target]
        self.config["targets"][target] = (
            {"url": known} if isinstance(known, str) else known
        ) | settings

    def arguments(self, command, *rest):
        config = self.config | self._with_method()
        self.file.write_text(json.dumps(config, indent=2, ensure_ascii=False), "utf-8")
        return [*command.split(), self.file, *rest, "--state", self.state]

    def _with_method(self):
        """The defaults, with the write method of a target that has one where the test has none."""
        method = next((target.method for target in self.targets.values() if target.method), None)
        defaults = self.config.get("defaults", {})
        phases = {name: {"method": method} | defaults.get(name, {}) for name in ("copy", "changes")}
        return {"defaults": defaults | phases} if method else {}

    def command(self, command, *rest, expect=0):
        __tracebackhide__ = True
        result = rowtide(*self.arguments(command, *rest), "--json", expect=expect, env=self.env)
        assert result["ok"] is (result.status == 0) or result.status == 3, result
        return result

    def text(self, command, *rest, expect=0):
        """As command(), with the output that is meant for people."""
        return rowtide(*self.arguments(command, *rest), expect=expect, env=self.env)

    def catch_up(self, expect=0):
        __tracebackhide__ = True
        return self.command("run", "--until", "caught-up", "--timeout", PATIENCE, expect=expect)

    def copy(self, expect=0):
        __tracebackhide__ = True
        return self.command("run", "--until", "copied", "--timeout", PATIENCE, expect=expect)

    def approve_drop(self):
        """The next run must ask to drop a target table."""
        assert "would be dropped" in self.catch_up(expect=1).complaint
        self.command("approve")

    def quarantined(self):
        return self.command("quarantine list", expect=None)["rows"]

    def spawn(self, *flags):
        return Process(*self.arguments("run", *flags), "--json", env=self.env)

    @contextmanager
    def running(self, active=1):
        """Follows changes in the background, from when that many entities have become active."""
        with self.spawn() as process:
            process.wait_for_log("is active", times=active)
            self._background = process
            try:
                yield process
            finally:
                self._background = None
            if process.alive:
                process.stop()

    def differences(self, table, target=None, *, to=None, key=None, where="true", without=()):
        """How a target table differs from its source, apart from losses that `plan` declares."""
        table = Table.of(table)
        (target,) = [target] if target else self.targets
        contents = self.source.read(table, where)
        columns = [column for column in contents.columns if column.name not in without]
        expected = replace(contents, columns=columns, key=key or contents.key)
        found = self.targets[target].differences(expected, table._replace(name=to or table.name))
        if not any(difference.kind == "lossy" for difference in found):
            return found
        warnings = self.command("plan").entity(table, target)["warnings"]
        declared = [w["summary"] for w in warnings if w["code"] == "mapping.time_precision"]
        named = set(re.findall(r"\w+", " ".join(declared)))
        return [d for d in found if d.kind != "lossy" or d.column not in named]

    def assert_equal(self, *tables, targets=None, **options):
        """With no `tables`, all of the source's. Takes the options of differences()."""
        __tracebackhide__ = True
        for table in tables or self.source.tables():
            for target in targets or self.targets:
                found = self.differences(table, target, **options)
                assert not found, f"{table} on {target}: {len(found)} differences: {found[:8]}"

    def wait_until_equal(self, *tables, **options):
        __tracebackhide__ = True

        def equal():
            self._background.require_alive()
            self.assert_equal(*tables, **options)

        eventually(equal)

    def sync(self, *tables, **options):
        """Catches up, and asserts that the targets then equal the source."""
        __tracebackhide__ = True
        result = self.catch_up()
        self.assert_equal(*tables, **options)
        return result
