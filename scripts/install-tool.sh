#!/bin/sh
# Usage: install-tool.sh COMMAND PACKAGE
# Adds a package of conda-forge to the test cache, unless this machine has its command.
# Without micromamba its tests are skipped.
set -eu
cd "$(dirname "$0")/.."

tool=$1
cache=${JDK_CACHE:-/var/cache/stallrec-tests}
if command -v "$tool" >/dev/null || [ -x "$cache/$tool/bin/$tool" ]; then
    exit 0
elif ! command -v micromamba >/dev/null; then
    echo "$tool is missing, and there is no micromamba to install it with."
    exit 0
fi
echo "Installing $tool into $cache/$tool"
if ! mkdir -p "$cache" 2>/dev/null || [ ! -w "$cache" ]; then
    scripts/as-root.sh install -d -o "$(id -u)" "$cache"
fi
micromamba create -q -y -p "$cache/$tool" --override-channels -c conda-forge "$2" ||
    echo "$tool could not be installed."
