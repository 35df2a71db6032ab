#!/bin/sh
# Adds Go, for its pprof, to the test cache from conda-forge, unless this machine has it.
# Without micromamba its tests are skipped.
set -eu
cd "$(dirname "$0")/.."

cache=${JDK_CACHE:-/var/cache/stallrec-tests}
if command -v go >/dev/null || [ -x "$cache/go/bin/go" ]; then
    exit 0
elif ! command -v micromamba >/dev/null; then
    echo "Go is missing, and there is no micromamba to install it with."
    exit 0
fi
echo "Installing Go into $cache/go"
if ! mkdir -p "$cache" 2>/dev/null || [ ! -w "$cache" ]; then
    scripts/as-root.sh install -d -o "$(id -u)" "$cache"
fi
micromamba create -q -y -p "$cache/go" --override-channels -c conda-forge go-nocgo ||
    echo "Go could not be installed."
