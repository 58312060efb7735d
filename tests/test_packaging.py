"""The wheel, and the packages that it declares."""

import ast
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from tests.support.server import environment

ROOT = Path(__file__).resolve().parent.parent


def test_the_wheel_holds_every_file_and_migrates_by_itself(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    sources = {path.relative_to(ROOT) for path in (ROOT / "app").rglob("*.*") if "__pycache__" not in path.parts}
    assert {path for path in sources if not (site / path).exists()} == set()

    program = "from app.cli.main import main; from app.store.engine.migration import SCRIPTS; print(SCRIPTS); main()"
    env = environment(tmp_path / "data") | {"PYTHONPATH": str(site)}
    output = subprocess.check_output([sys.executable, "-c", program, "migrate"], cwd=tmp_path, env=env, text=True)
    assert output.startswith(str(site)) and (tmp_path / "data/nextpick.db").exists()


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
            yield from (name.partition(".")[0] for name in names)


def test_every_package_that_the_service_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra not in ("bench", "dev")]
    requirements = [name for names in (project["dependencies"], *extras) for name in names]
    declared = {canonicalize_name(re.match(r"[\w.-]+", name)[0]) for name in requirements}
    sources = [*(ROOT / "app").rglob("*.py"), *(ROOT / "migrations").rglob("*.py")]
    modules = {name for path in sources for name in imported_by(path)} - sys.stdlib_module_names - {"app"}
    providers = packages_distributions()
    assert [name for name in modules if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))] == []
