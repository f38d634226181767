"""mt as a user gets it: outside the checkout, with its dependencies borrowed from this environment."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.toys import MINUTE, ROOT, TOY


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


@pytest.mark.parametrize("origin", [from_a_wheel, from_git])
def test_an_installed_copy_trains_translates_evaluates_and_reports(tmp_path, origin):
    site = tmp_path / "site"
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, origin(tmp_path / "origin"))
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import mt; print(mt.__file__)", **outside).startswith(str(site))

    def mt(*arguments):
        return run(sys.executable, site / "bin/mt", *arguments, **outside)

    mt("train", "--source", TOY / "valid.en", "--target", TOY / "valid.de", *MINUTE, "--steps", 2, "--out", "run")
    mt("translate", "run", "--beam", 1, "-i", TOY / "valid.en", "-o", "out.de")
    assert (
        json.loads(mt("evaluate", "--ref", "out.de", "--hyp", "out.de", "--json"))["systems"][0]["chrf"]["score"] == 100
    )
    mt("report", "run")
    assert (site / "mt/server/page.html").is_file()
