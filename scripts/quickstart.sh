#!/bin/sh
# Install, then train, translate and score on the synthetic corpus in data/. After the install it needs no network.
set -eu
cd "$(dirname "$0")/.."
scripts/install.sh
PATH=$PWD/.venv/bin:$PATH

set -x
mt train --source data/train.en --target data/train.de --out runs/quickstart --time 40s
mt translate runs/quickstart -i data/test.en -o runs/quickstart/test.de
head -n 3 data/test.en runs/quickstart/test.de
mt evaluate --ref data/test.de --hyp runs/quickstart/test.de
