"""The layering of the package, its help and its manual."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import abcrf_local
from abcrf_local.cli import main

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "abcrf_local"
LAYERS = [
    "cli",
    "api",
    "focusing",
    "staleness",
    "analysis",
    "report",
    "inference",
    "simulation",
    "import_export",
    "diyabc",
    "popgen",
    "simulators",
    "config",
    "tables",
    "forest",
]


def imported_layers(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, layer, *_ = [*f"{prefix}{alias.name}".split("."), None]
                if package == "abcrf_local":
                    yield layer


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    files = [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]
    above = set(LAYERS[: LAYERS.index(layer)])
    assert files
    assert not [(file.name, name) for file in files for name in above & {*imported_layers(file)}]


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, abcrf_local.cli; print({'numpy', 'pydantic', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_exists():
    assert all(callable(getattr(abcrf_local, name)) for name in abcrf_local.__all__)


@pytest.mark.parametrize("name", main.commands)
def test_each_help_has_an_example(name):
    assert f"abclocal {name}" in main.commands[name].help.partition("Example")[2]


def test_the_manual_links_to_files_that_exist():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_tutorial(tmp_path):
    """As written, but for a smaller table."""
    text = (ROOT / "docs/tutorial.md").read_text()
    shell, python = (
        "".join(re.findall(f"```{kind}\n(.*?)```", text, re.DOTALL)) for kind in ("sh", "python")
    )
    example = tmp_path / "examples/vcf"
    example.mkdir(parents=True)
    for name in ("abclocal.yaml", "make_data.py"):
        original = (ROOT / "examples/vcf" / name).read_text()
        (example / name).write_text(re.sub(r"n_simulations: \d+", "n_simulations: 400", original))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-ec", shell], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )
    study = tmp_path / "study"
    assert "Model migration is the most probable" in (study / "results/report.html").read_text()
    assert (study / "estimates/report.html").exists()
    assert (study / "migrants/predictive.tsv").exists()
    assert "migration" in subprocess.check_output(
        [sys.executable, "-c", python], cwd=study, text=True
    )
