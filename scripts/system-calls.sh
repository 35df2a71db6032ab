#!/bin/sh
# Prints "NAME NUMBER" for each system call in the headers of a compiler's machine.
# Usage: system-calls.sh COMPILER [OPTION]...
set -eu

# A number can be another macro, so the preprocessor is asked twice.
echo '#include <asm/unistd.h>' | "$@" -dM -E - |
    sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/CALL "\1" __NR_\1/p' |
    "$@" -include asm/unistd.h -E -P - |
    sed -n 's/^CALL "\(.*\)" \([0-9][0-9]*\)$/\1 \2/p' |
    grep -v -e '^syscalls ' -e '^arch_specific_syscall ' | LC_ALL=C sort | grep .
