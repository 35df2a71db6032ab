#!/bin/sh
# Usage: run.sh BUILD OUTPUT [SECONDS]
# The whole story: record the shop, read the verdict, apply its advice, record again and compare.
# Leaves the recordings OUTPUT/before and OUTPUT/after, OUTPUT/report.html and OUTPUT/diff.html.
set -eu

build=$1 output=$2 seconds=${3:-10}
record=$(dirname "$0")/record.sh
stallview=$build/stallview
options=

step() {
    printf '\n== %s\n\n' "$1"
}

# Usage: apply PATTERN JVM-OPTION DESCRIPTION. Takes a cure only if the verdict advises it.
apply() {
    if printf '%s\n' "$advice" | grep -q -e "$1"; then
        options="$options $2"
        printf '  %-26s%s\n' "$2" "$3"
    fi
}

step "1. Record"
"$record" "$build" "$output/before" "$seconds"

step "2. The verdict: stallview summary $output/before"
"$stallview" summary "$output/before"
"$stallview" report "$output/before" -o "$output/report.html"

step "3. Apply the advice"
advice=$("$stallview" summary "$output/before" --format json)
apply 'MappedByteBuffer.load' -Dshop.loadArchive=true "calls MappedByteBuffer.load() on the archive"
apply 'Remove the call' -Dshop.noExplicitGc=true "removes the call of System.gc()"
apply '+AlwaysPreTouch' -XX:+AlwaysPreTouch "touches the heap at startup"
echo "  The ledger's monitor and the retries of quotes are left as they are."

step "4. Record again"
# shellcheck disable=SC2086 # Each option is one word.
"$record" "$build" "$output/after" "$seconds" $options

step "5. Did it help? stallview diff $output/before $output/after"
"$stallview" diff "$output/before" "$output/after"
"$stallview" diff "$output/before" "$output/after" -o "$output/diff.html"

echo
echo "The report is in $output/report.html, and the comparison in $output/diff.html"
