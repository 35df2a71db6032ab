#!/bin/sh
# Adds k6 to the test cache from conda-forge, unless this machine has it.
# Without micromamba its tests are skipped.
set -eu
cd "$(dirname "$0")/.."

cache=${JDK_CACHE:-/var/cache/stallrec-tests}
if command -v k6 >/dev/null || [ -x "$cache/k6/bin/k6" ]; then
    exit 0
elif ! command -v micromamba >/dev/null; then
    echo "k6 is missing, and there is no micromamba to install it with."
    exit 0
fi
echo "Installing k6 into $cache/k6"
if ! mkdir -p "$cache" 2>/dev/null || [ ! -w "$cache" ]; then
    scripts/as-root.sh install -d -o "$(id -u)" "$cache"
fi
micromamba create -q -y -p "$cache/k6" --override-channels -c conda-forge k6 ||
    echo "k6 could not be installed."
