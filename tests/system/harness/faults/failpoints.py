"""Steers the failpoints of a process, as tests/failpoints/failpoints.cpp describes."""

import os
import re
from pathlib import Path

from devtools.shell import CHECKOUT


def program():
    path = Path(os.environ["ROWTIDE"]).with_name("rowtide_failpoints")
    assert path.is_file(), f"{path} is missing: build the CMake target of that name"
    return path


def _named_in_the_engine(call):
    code = "".join(file.read_text() for file in CHECKOUT.glob("src/engine/**/*.cpp"))
    return sorted(set(re.findall(rf'(?:{call})\(\s*"(\w+)"', code)))


# EntityState::save() takes the name of a failpoint too.
STEPS = _named_in_the_engine(r"failpoint::(?:around|before|after)|\bsave")
DEFECTS = _named_in_the_engine("is_planted")
POINTS = [f"{side}_{step}" for step in STEPS for side in ("before", "after")]


class Failpoints:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def arm(self, point, action, subject=""):
        """The next thread to get there, on an entity whose id holds `subject`, takes the action:
        `kill` the process, `fail` with an error, or `hold` until release()."""
        self.release(point)
        draft = self.folder / "draft"
        draft.write_text(f"{action} {subject}")
        draft.rename(self.folder / point)

    def was_reached(self, point):
        return self._receipt(point).exists()

    def release(self, point):
        self._receipt(point).unlink(missing_ok=True)

    def _receipt(self, point):
        return self.folder / f"{point}.reached"
