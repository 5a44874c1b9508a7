"""The last release, built from this repository's history for the tests of an upgrade."""

import os
import shutil
import tempfile
from pathlib import Path

from devtools import build, install
from devtools.shell import CACHE, CHECKOUT, CORES, DevError, output, run, say

COMMIT = "929a1c30bbd6d16379af2652ec426c596e2d627a"

# It only has to leave state behind, so it is built in the way that takes least time.
_QUICKEST = (
    "-DCMAKE_BUILD_TYPE=Debug",
    "-DCMAKE_CXX_FLAGS_DEBUG=-O0 -w",
    "-DCMAKE_EXE_LINKER_FLAGS=-s",
    "-DCMAKE_UNITY_BUILD=ON",
    "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
    "-DROWTIDE_CONSOLE=OFF",
)


def program() -> Path:
    """The one that ROWTIDE_RELEASED names, or else one that is built once and kept."""
    if chosen := os.environ.get("ROWTIDE_RELEASED"):
        if not Path(chosen).is_file():
            raise DevError(f"ROWTIDE_RELEASED names {chosen}, which is not a file")
        return Path(chosen).absolute()
    kept = CACHE / f"released-{COMMIT[:7]}" / "rowtide"
    if not kept.exists():
        _require_commit()
        build.install_toolchain("librdkafka-dev")
        with install.one_at_a_time():
            if not kept.exists():
                _build(kept)
    return kept


def _require_commit() -> None:
    try:
        output("git", "-C", CHECKOUT, "cat-file", "-e", f"{COMMIT}^{{commit}}")
    except (DevError, FileNotFoundError) as failure:
        raise DevError(
            f"the upgrade tests build the commit {COMMIT[:7]}, which git cannot find here. In a "
            "shallow clone, run `git fetch --unshallow`. Or set ROWTIDE_RELEASED to that "
            f"release's program.\n{failure}"
        ) from None


def _build(kept: Path) -> None:
    say(f"building the release {COMMIT[:7]} into {kept.parent}, for the upgrade tests")
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        archive, sources, built = (Path(scratch, name) for name in ("all.tar", "all", "build"))
        run("git", "archive", f"--output={archive}", COMMIT)
        shutil.unpack_archive(archive, sources)
        places = ("-S", str(sources), "-B", str(built))
        run("cmake", *places, "-G", "Ninja", "--log-level=WARNING", *_QUICKEST, aside=True)
        run("cmake", "--build", built, f"--parallel={CORES}", "--target=rowtide", aside=True)
        (built / "rowtide").rename(kept)
