#!/bin/bash
# usage: tests/fuzz/run.sh text|binary|log|database|rows|data|model SECONDS
# Fuzzes a reader with libFuzzer (Debian: clang libclang-rt-dev), after `make test` has built the seeds.
# An input that crashes is left in cases/, where the tests replay it. Give it a name that says what it is.
set -euo pipefail
cd "$(dirname "$0")/../.."
export FUZZ_TARGET=${1:?name a target}
build=build/fuzz corpus=build/fuzz/corpus/$1 longest=32768
[[ -e $build/CMakeCache.txt ]] ||
    cmake -S . -B $build -DCMAKE_C_COMPILER=clang -DLW_SANITIZE=ON -DLW_FUZZ=ON >/dev/null
cmake --build $build --target fuzzer --parallel "$(nproc)"
mkdir -p "$corpus"
case $1 in
text)
    cp tests/ptx/*.ptx "$corpus"
    nvcc=$(sed -n 's/^LW_NVCC:[A-Z]*=//p' $build/CMakeCache.txt)
    for unit in tests/ptx/unit_*.cu; do
        "$nvcc" -ptx -rdc=true -lineinfo "$unit" -o - && printf '\f'
    done >"$corpus/units.ptx"
    ;;
binary) cp build/programs/ptx_*.{cubin,fatbin,o} "$corpus" ;;
log | model) export FUZZ_SEED=$corpus/sample ;;
database) cp tests/profile/*.lw "$corpus" && longest=262144 ;;
rows) longest=256 ;;
data) find data -type f ! -name '*.md' ! -name '*.model' -exec cp {} "$corpus" \; ;;
esac
$build/bin/fuzzer "$corpus" -max_total_time="${2:?give the seconds}" -max_len=$longest -timeout=10 -len_control=0 \
    -artifact_prefix="tests/fuzz/cases/$1-"
