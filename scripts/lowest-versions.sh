#!/bin/sh
# Install the lowest version of each dependency that pyproject.toml allows, and run the quickstart's commands with them.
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
python -m pip install --quiet --requirement "$work/lowest.txt" .

set -x
mt train --source data/train.en --target data/train.de --out "$work/run" --time 40s
mt translate "$work/run" -i data/test.en -o "$work/test.de"
mt evaluate --ref data/test.de --hyp "$work/test.de" --min-bleu 50
