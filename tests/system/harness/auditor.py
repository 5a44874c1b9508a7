"""A reader of a SQL target, who asks one question over and over while a test goes on."""

import threading

import psycopg

from harness import mysql_server
from harness.waiting import wait_until

_ERRORS = (psycopg.Error, OSError, *mysql_server.ERRORS)


class Auditor:
    """Keeps every distinct answer to `query`, which gives one row. It rides out restarts."""

    def __init__(self, target, query, pause=0.002):
        self._target, self._query, self._pause = target, query, pause
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._read)
        self.answers = set()
        self.reads = 0

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def wait_for_read(self):
        goal = self.reads + 2  # One may have begun already.
        wait_until(lambda: self.reads >= goal, "the auditor has read")

    def _read(self):
        while not self._done.wait(0.01):
            try:
                with self._target.connect() as connection, connection.cursor() as cursor:
                    while not self._done.wait(self._pause):
                        cursor.execute(self._query)
                        self.answers.add(tuple(cursor.fetchone()))
                        self.reads += 1
            except _ERRORS:
                continue
