#!/bin/bash
# usage: deb.sh BUILD_FOLDER [OUTPUT_FOLDER]
# Packs a finished build as lanewise_VERSION_ARCHITECTURE.deb, by default in the build folder.
set -euo pipefail
umask 022
build=$(realpath "${1:?name the build folder}")
output=$(realpath "${2:-$build}")
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/lanewise

"$here/stage.sh" "$build" "$root/usr"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
cat "$root/usr/share/doc/lanewise/"{NOTICE,LICENSE} >"$root/usr/share/doc/lanewise/copyright"
gzip -9n "$root/usr/share/man/man1/lanewise.1"

version=$("$root/usr/bin/lanewise" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
echo 'Source: lanewise' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O debian/lanewise/usr/{bin/lanewise,lib/*.so,lib/lanewise/*.so} 2>"$work/said") ||
    { cat "$work/said" >&2; exit 1; }

mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: lanewise
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The lanewise project}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: libdw1 | libdw1t64
Section: devel
Priority: optional
Description: profiler and checker for CUDA programs, with a GPU or without one
 lanewise runs an unmodified CUDA program and says why it is slow, at which
 source line, what the fix is worth, and how it would run on another GPU.
 It also finds memory errors and races, and has a library of tuned kernels.
END
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
dpkg-deb --root-owner-group -Zxz -z"${DEB_COMPRESSION:-6}" --build "$root" "$output/lanewise_${version}_$architecture.deb"
