#!/bin/sh
# Usage: unshare --mount enter.sh SYSTEM FOLDER COMMAND...
# Runs a command of the system in that folder, which sees only the kernel's files and FOLDER.
set -eu

system=$1 folder=$2
shift 2
for shared in /proc /sys /dev "$folder"; do
    mkdir -p "$system$shared"
    mount --rbind "$shared" "$system$shared"
done
case $PWD in "$folder"/*) inside=$PWD ;; *) inside=/ ;; esac
exec chroot "$system" env --chdir="$inside" PATH=/usr/bin "$@"
