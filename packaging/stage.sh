#!/bin/bash
# usage: stage.sh BUILD_FOLDER PREFIX
# Installs a build for a package: stripped, readable by all, and with the licences of what it embeds.
set -euo pipefail
umask 022
DESTDIR='' cmake --install "$1" --prefix "$2" --strip >/dev/null
mkdir -p "$2/share/doc/lanewise/licenses"
for notice in /usr/share/doc/{node-d3-*,libjansson4,liblz4-1,libzstd1,zlib1g}/copyright; do
    [[ ! -e $notice ]] || cp "$notice" "$2/share/doc/lanewise/licenses/$(basename "$(dirname "$notice")")"
done
chmod -R u+w,go=rX "$2"
