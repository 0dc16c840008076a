"""The shape of the code, as docs/architecture.md describes it."""

import ast
import re

from helpers import ROOT

PACKAGE = ROOT / "twinvox"
ROOMS = [
    "workflow",
    "io",
    "features",
    "ivector",
    "network",
    "evaluation",
    "data",
    "backend",
    "extractors",
    "systems",
    "diarization",
    "serving",
    "recipe",
]
ENTRANCES = {"__init__.py", "__main__.py"}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def floor_of(name):
    """The modules at the package's top lie below every room."""
    return ROOMS.index(name) if name in ROOMS else -1


def test_each_room_uses_only_those_before_it():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(ROOMS)
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        room = path.relative_to(PACKAGE).parts[0]
        for top, second, *_ in (f"{name}.".split(".") for name in imported_modules(path)):
            upward = top == "twinvox" and floor_of(second) > floor_of(room) and room not in ENTRANCES
            wrong += [f"{path} imports {top}.{second}"] * (upward or (ROOT / "local" / top).is_dir())
    assert wrong == []


def test_the_manual_lists_the_rooms_in_that_order():
    assert (
        re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)[: len(ROOMS)] == ROOMS
    )


def test_no_code_singles_out_a_system_by_name():
    """But for its declaration, and the reader of models that could hold no other."""
    files = [path for folder in ("twinvox", "steps", "utils") for path in (ROOT / folder).rglob("*.py")]
    naming = [
        str(path.relative_to(ROOT)) for path in files for _ in re.findall(r"""["'`/]best["'`/]""", path.read_text())
    ]
    assert sorted(naming) == ["twinvox/serving/model_format_1.py", "twinvox/systems/__init__.py"]
