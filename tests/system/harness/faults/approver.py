"""The person who runs `rowtide approve`, for what the workload explains and nothing else."""

import re
from contextlib import ExitStack

from harness.program import Process

QUESTION = re.compile(r"\S+\.(\w+) -> (\w+):\S+ (.*) \[entity\.needs_approval\]")


class NeedlessQuestion(AssertionError):
    """Rowtide asked to destroy something, and nothing that happened calls for that."""


class Approver(ExitStack):
    """Closing it ends the commands that are still waiting."""

    def __init__(self, trial):
        super().__init__()
        self._trial = trial
        self._process, self._seen = None, 0
        self._commands = {}  # The latest for each table, until it has ended.
        self.approved = []  # The table of each question.

    def answer(self):
        """The new questions in the log. A command waits until its entities have caught up, which
        a fault may prevent, so it runs in the background."""
        trial = self._trial
        if self._process is not trial.process:
            self._process, self._seen, self._commands = trial.process, 0, {}
        log = trial.process.log.rpartition("\n")[0] if trial.process else ""
        news, self._seen = log[self._seen :], len(log)
        for table, target, summary in QUESTION.findall(news):
            if not self._is_explained(table, target, summary):
                raise NeedlessQuestion(f"{table} on {target}: {summary}")
            self.approved.append(table)
            self._approve(table)
        # An answer lapses if the table is altered before the step is taken. The question then comes
        # again in the same words, which only the command's output has.
        for table, command in list(self._commands.items()):
            if not command.alive:
                del self._commands[table]
                if "entity.needs_approval" in command.stdout and trial.process.alive:
                    self._approve(table)

    def _approve(self, table):
        command = Process(*self._trial.pipeline.arguments("approve", table))
        self._commands[table] = self.enter_context(command)

    def _is_explained(self, table, target, summary):
        if sweep := re.search(r"would delete (\d+) of", summary):
            was_trimmed = table == "ledger" and int(sweep[1]) <= self._trial.workload.last_trim
            return was_trimmed and self._trial.expects_resync
        # Cassandra cannot change a column's type.
        return (table, target) == ("shifting", "cassandra") and "would be dropped" in summary
