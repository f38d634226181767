#!/bin/sh
# Train, translate and gate, as a CI job would. The table goes to stdout, and a failed gate exits with 3.
# Usage: ci-job.sh DATA SOURCE_LANG TARGET_LANG RUN [gates of mt evaluate]
# DATA holds train.LANG and test.LANG. TRAIN_OPTIONS sets the budget; MT is the command to run.
set -eu
data=$1 from=$2 to=$3 run=$4
shift 4

# A finished run is not trained again, so RUN can be cached between jobs.
# shellcheck disable=SC2086
${MT:-mt} train --source "$data/train.$from" --target "$data/train.$to" --out "$run" ${TRAIN_OPTIONS:---time 10m} >&2
${MT:-mt} translate "$run" -i "$data/test.$from" -o "$run/test.$to"
${MT:-mt} evaluate --source "$data/test.$from" --ref "$data/test.$to" --hyp "$run/test.$to" --markdown "$@"
