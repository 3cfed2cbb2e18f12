#!/usr/bin/env bash
# On a machine with a GPU: the tests that need one, and then training and translation on it and on the CPU.
#
#   benchmarks/on_gpu.sh DATA RUNS [cuda|mps]
set -euo pipefail
data=$1/ted
runs=$2
gpu=${3:-cuda}

python -m pytest -q -m gpu tests/modeling tests/test_gpu.py
for device in "$gpu" cpu; do
    python train.py --data "$data" --pairs glg-eng por-eng --max_minutes 1 --device "$device" --overwrite \
        --output_dir "$runs/$device" | grep -A5 'target tokens a second'
    python "$(dirname "$0")/interfaces.py" "$runs/$gpu" "$data/glg-eng/test.glg" glg --device "$device" --parts translator
done
