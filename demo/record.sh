#!/bin/sh
# Usage: record.sh BUILD RECORDING SECONDS [JVM-OPTION]...
# Starts the shop with those options, and records it under load. Replaces RECORDING.
set -eu

build=$1 recording=$2 seconds=$3
shift 3
output=$(dirname "$recording")
demo=$(dirname "$0")
as_root=$demo/../scripts/as-root.sh
ARCHIVE_MIB=256

# Prints the first of these folders that is on a disk: pages of a tmpfs cannot be evicted.
folder_on_disk() {
    for folder; do
        case $(stat -f -c %T "$folder" 2>/dev/null) in
        tmpfs | ramfs | '') ;;
        *) [ -w "$folder" ] && echo "$folder" && return ;;
        esac
    done
    echo "The demo needs a folder on a disk, and these are not: $*" >&2
    return 1
}

# Usage: wait_for_line PID FILE PATTERN
wait_for_line() {
    until grep -qs "$3" "$2"; do
        if [ ! -d "/proc/$1" ]; then
            cat "$2" >&2
            exit 1
        fi
        sleep 0.1
    done
}

# Stands in for a host whose page cache is in demand. Read-ahead is dropped again each time.
keep_evicting() {
    while dd if="$archive" iflag=nocache count=0 2>/dev/null; do
        sleep 0.1
    done
}

load() {
    java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$work/classes" com.example.shop.Load "$port" "$1"
}

clean_up() {
    [ -z "$shop" ] || kill "$shop" 2>/dev/null || true
    rm -rf "$work" # This ends keep_evicting, as the shop's exit ends the recorder.
    wait
}

"$as_root" true # Any password is asked for now, not in the background.
mkdir -p "$output"
parent=$(folder_on_disk /var/tmp "$output" "${HOME:-/}")
work=$(mktemp -d "$parent/shop.XXXX")
archive=$work/invoices.dat
shop=
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

echo "Starting the shop, and warming it up"
javac --release 11 -g -d "$work/classes" "$demo"/com/example/shop/*.java
dd if=/dev/urandom of="$archive" bs=1M count=$ARCHIVE_MIB iflag=fullblock conv=fsync 2>/dev/null
# DebugNonSafepoints names the methods that the JIT inlined, such as Catalog.search.
java -XX:+UseG1GC -Xms256m -Xmx256m -Xmn16m -XX:+UnlockDiagnosticVMOptions \
    -XX:+DebugNonSafepoints "$@" -cp "$work/classes" \
    com.example.shop.Shop "$archive" >"$work/shop.log" 2>&1 &
shop=$!
wait_for_line $shop "$work/shop.log" '^listening'
port=$(sed -n 's/^listening on port //p' "$work/shop.log")
load warm-up

# A JVM without symbols cannot name its monitors.
sources=default
if "$as_root" "$build/stallrec" check -p $shop | grep -q '^ \+locks \+ok'; then
    sources=default,locks
fi
set -- -p $shop -e $sources -d $((seconds + 1))s -o "$recording"

echo "Recording it under $seconds s of load: stallrec $*"
rm -f "$recording"/*.stall
[ ! -d "$recording" ] || rmdir "$recording"
keep_evicting &
"$as_root" "$build/stallrec" "$@" 2>"$work/stallrec.log" &
recorder=$!
wait_for_line $recorder "$work/stallrec.log" '^stallrec: recording'
load "$seconds"
if ! wait $recorder; then
    cat "$work/stallrec.log" >&2
    exit 1
fi
kill $shop
shop=
"$as_root" chown -R "$(id -u):$(id -g)" "$recording"
