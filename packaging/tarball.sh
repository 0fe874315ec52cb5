#!/bin/bash
# usage: tarball.sh BUILD_FOLDER
# Builds lanewise-VERSION-linux-MACHINE.tar.gz there, for any Linux with glibc 2.28 or later. The compiler, that
# glibc's headers and the libraries come from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p "${1:?name the build folder}/portable"
output=$(realpath "$1")
work=$output/portable tools=$output/portable/tools
oldest_glibc=2.28 machine=$(uname -m)
platform=linux-${machine/x86_64/64}

fail() { echo "tarball: $*" >&2; exit 1; }

if [[ ! -e $tools/complete ]]; then
    conda=$(command -v micromamba mamba conda | head -1) || true
    [[ $conda ]] || fail "this needs micromamba, mamba or conda on PATH, to fetch a compiler for glibc $oldest_glibc"
    rm -rf "$tools"
    "$conda" create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
        "gcc_$platform=13" "gxx_$platform=13" "sysroot_$platform=$oldest_glibc" \
        elfutils jansson 'libsqlite<3.50' lz4-c-static zlib zstd-static
    rm -f "$tools/include/iconv.h" # glibc has its own, which needs no library
    touch "$tools/complete"
fi

export NVCC_CCBIN=$tools/bin/$machine-conda-linux-gnu-g++
cmake -S . -B "$work/build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 \
    "-DCMAKE_C_COMPILER=$tools/bin/$machine-conda-linux-gnu-gcc" \
    "-DCMAKE_PREFIX_PATH=$tools" "-DCMAKE_C_FLAGS=-isystem '$tools/include'" \
    "-DLW_BUNDLED_RPATH=\$ORIGIN/../lib/lanewise/bundled"
cmake --build "$work/build" --parallel "${JOBS:-$(nproc)}" --target installed

name=lanewise-$("$work/build/bin/lanewise" --version | cut -d ' ' -f 2)-linux-$machine
root=$work/$name
rm -rf "$root"
packaging/stage.sh "$work/build" "$root"
install -D -m 644 -t "$root/lib/lanewise/bundled" "$tools"/lib/{libjansson.so.4,libsqlite3.so.0}

mapfile -t binaries < <(find "$root/bin" "$root/lib" -type f \( -name lanewise -o -name '*.so*' \))
newest=$(objdump -T "${binaries[@]}" | grep -o 'GLIBC_[0-9.]*' | cut -d _ -f 2 | sort -V | tail -1)
[[ $(printf '%s\n' "$newest" "$oldest_glibc" | sort -V | tail -1) == "$oldest_glibc" ]] ||
    fail "something in it needs glibc $newest"
tar -czf "$output/$name.tar.gz" --owner=0 --group=0 -C "$work" "$name"
echo "tarball: $output/$name.tar.gz"
