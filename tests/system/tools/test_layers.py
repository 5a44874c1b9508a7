"""`./dev lint layers` objects to each violation that is planted in a small tree, and to no more."""

import pytest

from devtools.layers import violations

LAYERS = ["base", "clients", "formats", "connectors", "engine", "hub", "api", "compat"]


@pytest.fixture
def src(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"foreach(folder {' '.join(LAYERS)})")
    for layer in LAYERS:
        (tmp_path / layer).mkdir()
        (tmp_path / layer / "README.md").touch()
    for connector in ("kafka", "postgres"):
        (tmp_path / "connectors" / connector).mkdir()
    return tmp_path


def plant(src, path, line):
    (src / path).parent.mkdir(exist_ok=True)
    (src / path).write_text(f"/* Two\nlines. */\n{line}\n")


@pytest.mark.parametrize(
    ("path", "line", "complaint"),
    [
        ("clients/a.h", '#include "engine/lane.h"', "engine comes after clients"),
        ("clients/a.h", '#include "base/../engine/lane.h"', "not a path from src/"),
        ("engine/a.cpp", '#include "connectors/kafka/target.h"', "reach into a connector"),
        ("connectors/kafka/a.h", '#include "connectors/postgres/a.h"', "reach into a connector"),
        ("engine/a.cpp", 'if (name == "postgres") return;', "names a connector"),
        ("engine/a.cpp", 'f("a://b", "kafka.lost");', "names a connector"),
        ("hub/a.h", "postgres::Result rows;", "names a connector"),
        ("formats/debezium/a.cpp", 'return name == "kafka";', "names a connector"),
        ("hub/a.cpp", "throw http::Refusal(404, problem);", "http::Refusal"),
        ("api/a.h", "std::shared_mutex mutex_;", "std::shared_mutex"),
        ("base/a.h", "std::lock_guard lock(mutex_);", "std::lock_guard"),
    ],
)
def test_a_violation_is_reported_with_its_line(src, path, line, complaint):
    plant(src, path, line)
    (found,) = violations(src)
    assert found.startswith(f"src/{path}:3: ") and complaint in found


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("engine/a.h", '#include "engine/b.h"\n#include "base/b.h"'),
        ("connectors/registry.cpp", '#include "connectors/kafka/target.h"'),
        ("connectors/kafka/a.h", '#include "connectors/kafka/target.h"'),
        ("engine/a.h", 'int a;  // Such as "postgres", under a std::mutex.'),
        ("hub/storage/postgres_hub_store.h", "postgres::Result rows;"),
        ("compat/a.cpp", 'throw http::Refusal(400, "postgres");'),
        ("base/mutex.h", "std::mutex mutex_;"),
    ],
)
def test_what_the_rules_allow_passes(src, path, line):
    plant(src, path, line)
    assert violations(src) == []


def test_a_top_folder_needs_a_readme_and_a_place_in_the_order(src):
    (src / "extra").mkdir()
    assert violations(src) == [
        "src/extra: has no README.md",
        "src/extra: is not among the layers in src/CMakeLists.txt",
    ]
