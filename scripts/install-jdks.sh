#!/bin/sh
# Adds the JDK releases that the tests use and this machine lacks, from conda-forge, and those
# after 25 from Debian. What cannot be had is named, and its tests are skipped.
set -eu
cd "$(dirname "$0")/.."

cache=${JDK_CACHE:-/var/cache/stallrec-tests}
for release in $(node tests/lib/jdks.js --missing); do
    if [ "$release" -le 25 ] && ! command -v micromamba >/dev/null; then
        echo "JDK $release is missing, and there is no micromamba to install it with."
        continue
    fi
    echo "Installing JDK $release into $cache/jdk$release"
    if ! mkdir -p "$cache" 2>/dev/null || [ ! -w "$cache" ]; then
        scripts/as-root.sh install -d -o "$(id -u)" "$cache"
    fi
    if [ "$release" -gt 25 ]; then
        scripts/unpack-jdk.sh "$release" "$cache/jdk$release"
    else
        micromamba create -q -y -p "$cache/jdk$release" --override-channels -c conda-forge "openjdk=$release"
    fi || echo "JDK $release could not be installed."
done
