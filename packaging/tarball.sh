#!/bin/bash
# usage: tarball.sh BUILD_FOLDER
# Builds lanewise-VERSION-linux-MACHINE.tar.gz there, for any Linux with glibc 2.28 or later. The compiler, that
# glibc's headers and the libraries come from conda-forge, whose SQLite builds from 100 up need no ICU.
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
        elfutils jansson 'libsqlite >=3.51 *_100' lz4-c-static patchelf zlib zstd-static
    rm -f "$tools/include/iconv.h" # glibc has its own, which needs no library
    touch "$tools/complete"
fi

export NVCC_CCBIN=$tools/bin/$machine-conda-linux-gnu-g++
cmake -S . -B "$work/build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 \
    "-DCMAKE_C_COMPILER=$tools/bin/$machine-conda-linux-gnu-gcc" \
    "-DCMAKE_PREFIX_PATH=$tools" "-DCMAKE_C_FLAGS=-isystem '$tools/include'"
cmake --build "$work/build" --parallel "${JOBS:-$(nproc)}" --target installed

name=lanewise-$("$work/build/bin/lanewise" --version | cut -d ' ' -f 2)-linux-$machine
root=$work/$name
rm -rf "$root"
packaging/stage.sh "$work/build" "$root"
ldd "$work/build/bin/lanewise" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -F "$tools/" | grep -v libgcc_s |
    xargs -d '\n' install -D -m 644 -t "$root/lib/lanewise/bundled"

# That compiler has every file look for libraries in its own folder.
mapfile -t binaries < <(find "$root/bin" "$root/lib" -type f \( -name lanewise -o -name '*.so*' \))
for binary in "${binaries[@]}"; do
    case $binary in
    */bin/lanewise) change=(--force-rpath --set-rpath "\$ORIGIN/../lib/lanewise/bundled") ;;
    */lanewise-driver/*) change=(--set-rpath "\$ORIGIN/..") ;;
    *) change=(--remove-rpath) ;;
    esac
    "$tools/bin/patchelf" "${change[@]}" "$binary"
done
! readelf -d "${binaries[@]}" | grep -F "$tools" || fail "something in it needs the build's own folder"
newest=$(objdump -T "${binaries[@]}" | grep -o 'GLIBC_[0-9.]*' | cut -d _ -f 2 | sort -V | tail -1)
[[ $(printf '%s\n' "$newest" "$oldest_glibc" | sort -V | tail -1) == "$oldest_glibc" ]] ||
    fail "something in it needs glibc $newest"
tar -czf "$output/$name.tar.gz" --owner=0 --group=0 -C "$work" "$name"
echo "tarball: $output/$name.tar.gz"
