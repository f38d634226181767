"""mt as a user gets it: outside the checkout, with its dependencies borrowed from this environment."""

import os
import shutil
import subprocess
import sys

from tests.toys import FEW_PAIRS, MINUTE, ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def from_a_wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def from_git(folder):
    shutil.copytree(ROOT / "mt", folder / "mt", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        run("git", *command.split(), cwd=folder)
    return f"git+{folder.as_uri()}"


def installed(origin, site):
    """The package's files."""
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, origin)
    return {path.relative_to(site) for path in (site / "mt").rglob("*") if path.is_file()}


def test_an_installed_copy_has_every_file_and_trains_translates_evaluates_and_reports(tmp_path):
    site = tmp_path / "site"
    files = {path.relative_to(ROOT) for path in (ROOT / "mt").rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert installed(from_a_wheel(tmp_path / "wheel"), site) == files
    assert installed(from_git(tmp_path / "git"), tmp_path / "other") == files

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    run(sys.executable, site / "bin/mt", "train", *FEW_PAIRS, *MINUTE, "--steps", 2, "--out", "run", **outside)
    program = "import mt; lines = mt.Translator.load('run').translate(['A dog.']); print(mt.evaluate(lines, lines), mt)"
    assert str(site) in run(sys.executable, "-c", program, **outside)
    run(sys.executable, site / "bin/mt", "report", "run", **outside)
    assert (tmp_path / "report.html").stat().st_size
