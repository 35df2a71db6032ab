#!/bin/sh
# Usage: as-root.sh COMMAND...   Runs the command as root, through sudo where that is needed.
set -eu

[ "$(id -u)" != 0 ] || exec "$@"
if ! command -v sudo >/dev/null; then
    echo "This needs root, and there is no sudo: $*" >&2
    exit 1
fi
exec sudo -- "$@"
