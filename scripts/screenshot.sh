#!/bin/sh
# Usage: screenshot.sh [REPORT.html [PICTURE.png]]
# Makes the README's picture from the report that `make demo` wrote.
set -eu

top=$(dirname "$0")/..
report=$(realpath "${1:-$top/build/demo/report.html}")
picture=$(realpath "${2:-$top/docs/report.png}")
if [ ! -f "$report" ]; then
    echo "There is no $report: run make demo first." >&2
    exit 1
fi

profile=$(mktemp -d)
trap 'rm -rf "$profile"' EXIT
set -- --headless --disable-gpu --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --hide-scrollbars --log-level=3
# Chromium does not start as root with its sandbox on.
[ "$(id -u)" != 0 ] || set -- "$@" --no-sandbox
"${CHROMIUM:-chromium}" "$@" --user-data-dir="$profile" --window-size="${SIZE:-1280,1100}" \
    --screenshot="$picture" "file://$report"
