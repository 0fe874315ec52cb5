#!/bin/bash
# usage: tests/threads/run.sh [BUILD_FOLDER], after `make test`
# Runs programs of many threads under ThreadSanitizer: with lanewise as it is built, and with each engine instrumented.
set -euo pipefail
cd "$(dirname "$0")/../.."
plain=${1:-build}
checked=$plain/threads
cmake -S . -B "$checked" -DLW_SANITIZE_THREADS=ON --log-level=WARNING
cmake --build "$checked" --parallel "$(nproc)" \
    --target lanewise_runtime lanewise_inject lanewise_compilers mock_client program_threads program_twin_hard.ptx
mkdir -p "$checked/bin"
cp "$plain/bin/lanewise" "$checked/bin"

# The sanitizer of gcc 12 cannot start where the kernel randomises as many address bits as newer ones do.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
profile() {
    LANEWISE_THREADS=3 "${fixed_addresses[@]}" "$1/bin/lanewise" run --engine cpu -q -o "$checked/threads.lw" \
        "$checked/programs/threads" "${@:2}" 2>&1
}

for build in "$plain" "$checked"; do
    said=$(profile "$build") || true
    [[ $said == "144 launches" ]] || { echo "$said"; exit 1; }
    said=$(profile "$build" race) || true
    [[ $said == *"data race"*unguarded* ]] || { echo "the program's own race went unseen: $said"; exit 1; }
done
# lanewise itself looks for a GPU in the plain mock of the driver, and the client finds the instrumented one.
said=$(LD_LIBRARY_PATH=$plain/tests/mock GLIBC_TUNABLES=glibc.rtld.optional_static_tls=1048576 \
    "${fixed_addresses[@]}" "$checked/bin/lanewise" run --engine gpu -q -o "$checked/threads.lw" \
    env LD_LIBRARY_PATH="$checked/tests/mock" "$checked/tests/mock/mock_client" \
    "$checked/programs/twin_hard.ptx" threads 2>&1) || true
[[ $said == "60 launches" ]] || { echo "$said"; exit 1; }
"$plain/bin/lanewise" report "$checked/threads.lw" | grep -F "60 launches"
echo "ThreadSanitizer found no race but the planted one"
