#!/bin/bash
# usage: scripts/lint.sh BUILD_FOLDER [FILE_OR_FOLDER...]
# Checks the format of all code and lints it, with the tools that `scripts/setup.sh lint` installs.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=${1:?name the build folder}
shift
paths=("$@")
PATH=$PWD/.linters/bin:$PATH
status=0

# patterns.cu stays as it was when the hardware was recorded, since the recording goes by its lines.
files() {
    git ls-files --cached --others --exclude-standard -- "${paths[@]}" | grep -E "$1" | grep -vx tests/truth/patterns.cu
}

# check NAME PATTERN COMMAND...: runs the command on the files that match, one at a time on each core.
check() {
    local name=$1 pattern=$2
    shift 2
    echo "lint: $name"
    { files "$pattern" || true; } | xargs -d '\n' -r -n 1 -P "$(nproc)" "$@" 2>&1 |
        grep -vE '^[0-9]+ warnings? generated|Processing file|^Success: no issues'
    ((PIPESTATUS[1] == 0)) || status=1
}

nvcc=$(sed -n 's/^LW_NVCC:[A-Z]*=//p' "$build/CMakeCache.txt")
toolkit=$(dirname "$(realpath "$nvcc")")/..
# clang includes a header of cuRAND in every CUDA file, and the private toolkit has none.
mkdir -p "$build/lint"
: >"$build/lint/curand_mtgp32_kernel.h"
# clang's own headers lack this intrinsic of nvcc.
echo 'template <class T> __attribute__((device)) void __stwb(T *, T);' >"$build/lint/intrinsics.h"
cuda_flags=(-idirafter "$build/lint" -include "$build/lint/intrinsics.h" -x cuda -std=c++17
    "--cuda-path=$toolkit" -isystem "$toolkit/include/cccl" --cuda-gpu-arch=sm_90 -nocudalib
    --cuda-host-only -Wno-unknown-cuda-version -Ikernels -Ikernels/include -Iexamples -Ibench -Itests -Isrc)
if command -v mpicc >/dev/null; then
    for folder in $(mpicc --showme:incdirs); do
        cuda_flags+=(-isystem "$folder")
    done
fi
# CUDA code mixes int with the unsigned threadIdx by habit, writes through pointers in inline assembly, stamps out
# kernels with one signature, and lets Thrust's exceptions end a program.
cuda_checks=-bugprone-narrowing-conversions,-readability-non-const-parameter,-misc-unused-parameters
cuda_checks+=,-bugprone-exception-escape,-bugprone-throwing-static-initialization

# tidy FILE: clang-tidy on one file, unless it needs a library that this toolkit lacks and so is not built either.
# shellcheck disable=SC2317,SC2329 # xargs calls it
tidy() {
    local said status=0 optional="'(cublas.*|cufft|nvJitLink|nvrtc)\.h' file not found"
    if [[ $1 != *.c ]]; then
        said=$(clang-tidy --quiet "--checks=$cuda_checks" "$1" -- "${cuda_flags[@]}" 2>&1) || status=1
    else
        # Warnings are gcc's to give. A few C files are built by nvcc, so CMake has no flags for them.
        said=$(clang-tidy --quiet -p "$build" --extra-arg=-Wno-error "--extra-arg=-I$PWD/kernels/include" \
            "--extra-arg=-isystem$toolkit/include" "$1" 2>&1) || status=1
    fi
    if [[ $said =~ $optional ]]; then
        echo "lint: left out $1: ${BASH_REMATCH[0]}"
        return
    fi
    printf '%s' "${said:+$said$'\n'}"
    return "$status"
}

check clang-format '\.(c|h|cu|cuh|cpp|cl)$' clang-format --dry-run --Werror
check clang-tidy '\.(c|cu|cpp)$' bash -c "$(declare -p build toolkit cuda_flags cuda_checks; declare -f tidy); tidy \"\$1\"" -
check shellcheck '\.sh$|^\.ci/run$' shellcheck
check tsc '(^|/)tsconfig\.json$' tsc --project
check ruff '\.py$' ruff check --quiet --no-cache --line-length 120
check "ruff format" '\.py$' ruff format --diff --quiet --no-cache --line-length 120
check mypy '^(bench|data|examples|kernels|scripts)/.*\.py$' mypy --strict --ignore-missing-imports --cache-dir /dev/null
exit $status
