"""The wheel, run from an empty folder with the checkout out of reach."""

import subprocess
import sys
import zipfile
from pathlib import Path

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
