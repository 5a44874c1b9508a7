"""./dev build and ./dev package: drives CMake through its presets."""

import os
import re
from pathlib import Path

from devtools import console, install
from devtools.shell import CHECKOUT, CORES, DevError, output, run

_TOOLCHAIN = ("g++", "cmake", "ninja-build", "ccache", "pkgconf")
_LIBRARIES = (
    "libabsl-dev",
    "libboost1.81-dev",
    "libcli11-dev",
    "libcurl4-openssl-dev",
    "libdeflate-dev",
    "libfmt-dev",
    "liblz4-dev",
    "libmariadb-dev",
    "libmongoc-dev",
    "libpcre2-dev",
    "libpq-dev",
    "libsasl2-dev",
    "libsimdjson-dev",
    "libsodium-dev",
    "libspdlog-dev",
    "libsqlite3-dev",
    "libssl-dev",
    "libxxhash-dev",
    "libyaml-cpp-dev",
    "libzstd-dev",
    "nlohmann-json3-dev",
    "tzdata",
    "zlib1g-dev",
)
# src/connectors/kafka/CMakeLists.txt says why Debian's will not do. The presets name its folder.
_LIBRDKAFKA = "2.14.1"
_FOR_UNIT_TESTS = ("libgmock-dev", "libgtest-dev", "librapidcheck-dev", "mold")
# llvm-22 has the program that puts names and lines in a sanitizer's report.
_CLANG = ("clang-22", "libclang-rt-22-dev", "llvm-22")


def install_toolchain(*extras: str) -> None:
    install.debian_packages(*_TOOLCHAIN, *_LIBRARIES, *extras)


def configure(preset: str) -> Path:
    """Returns the preset's build folder."""
    extras = () if preset == "release" else (*_FOR_UNIT_TESTS, *_CLANG)
    install_toolchain(*extras)
    install.conda_library("librdkafka", _LIBRDKAFKA, CHECKOUT / "build/librdkafka")
    if preset == "release":
        console.install_packages()
    run("cmake", "--preset", preset, "--log-level=WARNING", aside=True)
    return CHECKOUT / "build" / preset


def build(preset: str, *targets: str) -> Path:
    """Builds `targets`, or everything, and returns the build folder."""
    folder = configure(preset)
    chosen = [f"--target={target}" for target in targets]
    run("cmake", "--build", folder, f"--parallel={CORES}", *chosen, aside=True)
    return folder


def program() -> Path:
    """The program to try out: the one that ROWTIDE names, or else an up-to-date release build."""
    chosen = os.environ.get("ROWTIDE")
    if not chosen:
        return build("release") / "rowtide"
    if not Path(chosen).is_file():
        raise DevError(f"ROWTIDE names {chosen}, which is not a file")
    return Path(chosen).absolute()


def failpoint_program() -> None:
    """Leaves it beside the release build. Whoever sets ROWTIDE builds their own."""
    if not os.environ.get("ROWTIDE"):
        build("release", "rowtide_failpoints")


def package(build_folder: Path) -> Path:
    """Makes the .deb of a finished build, and returns it."""
    install.debian_packages("dpkg-dev", "file")
    report = output("cpack", "--config", build_folder / "CPackConfig.cmake", "-B", build_folder)
    return Path(re.findall(r"package: (.+) generated", report)[0])
