#!/bin/sh
# Install mt from this checkout into .venv, unless that is already done. Usage: install.sh [EXTRAS]
# PYTHON chooses the interpreter, which must be 3.11 or later.
set -eu
cd "$(dirname "$0")/.."
stamp=.venv/installed-${1:-plain}
cmp -s pyproject.toml "$stamp" && exit

"${PYTHON:-python3}" -m venv .venv
.venv/bin/python -m pip install --quiet torch==2.13.0 >&2 # the version that the tests and benchmarks ran on
.venv/bin/python -m pip install --quiet --editable ".${1:+[$1]}" >&2
cp pyproject.toml "$stamp"
