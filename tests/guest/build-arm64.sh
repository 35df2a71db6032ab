#!/bin/sh
# Usage: build-arm64.sh SYSROOT BUILD TARGET...
# Cross-builds those make targets for arm64, statically. SYSROOT holds Debian's arm64 -dev packages,
# as unpack.sh leaves them.
set -eu

if [ $# -lt 3 ]; then
    echo "Usage: $0 SYSROOT BUILD TARGET..." >&2
    exit 2
fi
triple=aarch64-linux-gnu
sysroot=$(realpath "$1")
build=$(realpath -m "$2")
shift 2
# Tests that run side by side take turns at the folder.
mkdir -p "$build"

# Neither the settings of a make that runs the tests, nor this machine's libraries, may leak in.
unset MAKEFLAGS SANITIZE PKG_CONFIG_PATH
PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$triple/pkgconfig \
    flock "$build" make --silent -C "$(dirname "$0")/../.." -j"$(nproc)" CC=$triple-gcc SYSROOT="$sysroot" \
    BUILD="$build" LDFLAGS=-static WERROR=-Werror "$@"
