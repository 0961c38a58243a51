"""Imports run one way: shared modules, then the models, then the runner, then the CLI."""

import ast
import graphlib
import re
from pathlib import Path

import numpy as np
import pytest

import bayesind as bi
from bayesind.induction import spaces
from bayesind.numerics.logs import log_sum_runs
from tests.shapes import ShapeError

ROOT = Path(__file__).parent.parent
PACKAGE = Path(bi.__file__).parent
MODELS = {"induction", "overhypotheses", "curves"}
ORDER = [
    {"", "errors", "progress", "examples"},
    {"tables", "compute"},
    {"numerics"},
    {"inference"},
    MODELS,
    {"ratings"},
    {"datasets", "plots"},
    {"runner"},
    {"cli"},
    {"__main__"},
]
LAYERS = {part: level for level, parts in enumerate(ORDER) for part in parts}


def modules():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        yield ".".join(parts).removesuffix(".__init__"), ast.parse(path.read_text("utf-8"))


def run_time_nodes(node):
    yield node
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from run_time_nodes(child)


def imports():
    """Each module's imports from the package, those inside functions included."""
    trees = dict(modules())
    return {
        name: {
            inner if (inner := f"{node.module}.{alias.name}") in trees else node.module
            for node in run_time_nodes(tree)
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bayesind")
            for alias in node.names
        }
        for name, tree in trees.items()
    }


def test_there_is_no_import_cycle():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_no_import_runs_against_the_layers_or_between_models():
    def part(module):
        return [*module.split("."), ""][1]

    wrong = [
        (name, imported)
        for name, needs in imports().items()
        for imported in needs
        if LAYERS.get(part(imported), 0) > LAYERS.get(part(name), 0)
        or len({part(name), part(imported)} & MODELS) == 2
    ]
    assert wrong == []


def test_every_part_has_a_layer_and_is_on_the_architecture_page():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert {[*name.split("."), ""][1] for name, _ in modules()} == set(LAYERS)
    folders = {path.parent.name for path in PACKAGE.rglob("*/__init__.py")}
    assert [folder for folder in folders if f"{folder}/" not in page] == []


def test_the_files_on_the_architecture_page_exist():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    files = [path.as_posix() for top in (PACKAGE, ROOT / "tests") for path in top.rglob("*.py")]
    named = set(re.findall(r"[\w/]+\.py\b", page))
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_no_caller_switches_on_the_type_of_a_space():
    unexported = {"Factorised", "Pairwise", "NoisyOr", "StoredTable", "Sampled", "Gaussian"}
    unexported |= {"Network", "Elimination"}
    types = set(spaces.__all__) - {"Space"} | unexported
    asking = [
        name
        for name, tree in modules()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"
        if types & set(re.findall(r"\w+", ast.unparse(node.args[1])))
    ]
    assert asking == []


def test_a_wrong_shape_is_caught_in_the_tests():
    assert log_sum_runs(np.zeros(3), np.array([0, 0, 1]), 2).shape == (2,)
    with pytest.raises(ShapeError, match="log_sum_runs: run is"):
        log_sum_runs(np.zeros(3), np.array([0, 1]), 2)
    with pytest.raises(ShapeError, match="log_sum_runs: x is"):
        log_sum_runs([0.0], np.array([0]), 1)


def test_the_api_page_names_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in bi.__all__ if f"`{name}" not in page] == []
