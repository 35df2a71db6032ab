#!/bin/sh
# Usage: unpack-jdk.sh RELEASE FOLDER
# Unpacks a JDK of Debian's unstable release as FOLDER, to run there with its own C library.
set -eu
release=$1 folder=$2
arch=$(dpkg --print-architecture)
SUITE=sid "$(dirname "$0")/../tests/guest/unpack.sh" "$arch" "$folder" \
    "openjdk-$release-jre-headless" "openjdk-$release-jdk-headless" libc6 libstdc++6 libgcc-s1 zlib1g

home=$folder/usr/lib/jvm/java-$release-openjdk-$arch
find "$home" -type l -lname '/*' | while read -r link; do
    ln -sfn "$folder$(readlink "$link")" "$link"
done
loader=$(find "$folder/usr/lib" -type f -name 'ld-linux*')
for program in "$home"/bin/* "$home/lib/jspawnhelper"; do
    patchelf --set-interpreter "$loader" --force-rpath --set-rpath "$home/lib:${loader%/*}" "$program"
done
mkdir -p "$folder/lib"
ln -s "$home" "$folder/lib/jvm"
