#!/bin/sh
# Usage: load_modules NAME...
# Takes them in the order of their dependencies. Each kernel has some of them built in.
for name; do
    [ ! -e "/modules/$name.ko.xz" ] || unxz "/modules/$name.ko.xz"
    [ ! -e "/modules/$name.ko" ] || insmod "/modules/$name.ko"
done
