#!/bin/sh
# Every check, after installing what it needs. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
scripts/install.sh dev
PATH=$PWD/.venv/bin:$PATH

ruff check .
ruff format --check .
lint-imports
mypy
python -m compileall -q mt # for the processes that tests start
pytest -q --numprocesses=auto --maxprocesses=4 --dist=worksteal "$@"
