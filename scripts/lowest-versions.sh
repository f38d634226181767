#!/bin/sh
# Install the lowest version of each dependency that pyproject.toml allows, and run the tests that need no extra.
# Usage: lowest-versions.sh [REQUIREMENT...]    A requirement such as torch==2.13.0 takes the place of the lowest.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-python3}" -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
python - "$@" >"$work/lowest.txt" <<'END'
import re, sys, tomllib

with open("pyproject.toml", "rb") as file:
    allowed = tomllib.load(file)["project"]["dependencies"]
lowest = [each.split(",")[0].replace(">=", "==") for each in allowed]
print(*{re.match(r"[\w-]+", each)[0]: each for each in [*lowest, *sys.argv[1:]]}.values(), sep="\n")
END
python -m pip install --quiet --requirement "$work/lowest.txt" . \
    build hatchling hypothesis mkautodoc "mkdocs<2" pytest pytest-timeout python-docx srt

python -m compileall -q mt
python -m pytest -q -p tests.without_extras
