#!/bin/sh
# Usage: needs.sh [--install | --also "PART..."] PART...
# Names the Debian or Ubuntu packages that those parts need and this machine lacks, and fails.
# With --install it installs them instead. It probes for the tools, so any origin will do.
# With --also, a failure names what those other parts lack too, so that one command gets it all.
set -eu

# Part, package, and the probe that succeeds if the package is not needed.
NEEDS="
view    gcc                  has_command ${CC:-cc}
view    libc6-dev            has_header stdio.h
view    pkg-config           has_command ${PKG_CONFIG:-pkg-config}
view    libzstd-dev          has_library libzstd
view    libsqlite3-dev       has_library sqlite3
view    libxml2-dev          has_library libxml-2.0
view    libxxhash-dev        has_header xxhash.h
view    zlib1g-dev           has_library zlib
view    libcsv-dev           has_header csv.h
view    libicu-dev           has_library icu-i18n
view    libyajl-dev          has_library yajl
view    nettle-dev           has_library nettle
record  gcc                  has_command ${CC:-cc}
record  libc6-dev            has_header stdio.h
record  pkg-config           has_command ${PKG_CONFIG:-pkg-config}
record  clang                has_command ${CLANG:-clang}
record  libbpf-dev           has_library libbpf
record  libelf-dev           has_library libelf
record  libdw-dev            has_library libdw
record  libzstd-dev          has_library libzstd
record  zlib1g-dev           has_library zlib
record  libnghttp2-dev       has_library libnghttp2
record  libpfm4-dev          has_header perfmon/pfmlib.h
record  libiberty-dev        has_header libiberty/demangle.h
record  libxxhash-dev        has_header xxhash.h
static  liblzma-dev          has_library liblzma
static  libbz2-dev           has_header bzlib.h
install scdoc                has_command scdoc
deb     dpkg-dev             has_command dpkg-shlibdeps
java    default-jdk-headless has_jdk
check   nodejs               has_node
node    nodejs               has_node
node    npm                  has_command npm
lint    clang-format         has_command clang-format
lint    clang-tidy           has_command clang-tidy
lint    shellcheck           has_command shellcheck
lint    libcmocka-dev        has_library cmocka
test    libcmocka-dev        has_library cmocka
test    libssl-dev           has_library openssl
test    zstd                 has_command zstd
test    sqlite3              has_command sqlite3
test    hey                  has_command hey
test    wrk                  has_command wrk
test    libxml2-utils        has_command xmllint
test    qemu-system-x86      has_command qemu-system-x86_64
test    qemu-system-arm      has_command qemu-system-aarch64
test    musl-tools           has_command musl-gcc
test    cpio                 has_command cpio
test    iproute2             has_command ip
test    nftables             has_admin_command nft
test    libcap2-bin          has_admin_command setcap
full    mmdebstrap           has_command mmdebstrap
full    firefox-esr          has_command firefox-esr
full    patchelf             has_command patchelf
full    gcc-aarch64-linux-gnu has_command aarch64-linux-gnu-gcc
full    git                  has_command git
fuzz    libclang-rt-dev      has_libfuzzer
fuzz    llvm                 has_command llvm-symbolizer
fuzz    zstd                 has_command zstd
bench   linux-perf           has_command perf
bench   time                 has_gnu_time
bench   nghttp2-client       has_command h2load
bench   wrk                  has_command wrk
bench   libssl-dev           has_library openssl
browser chromium             has_chromium
"

has_command() { command -v "$1"; }
has_library() { "${PKG_CONFIG:-pkg-config}" --exists "$1"; }
has_admin_command() { PATH=$PATH:/usr/sbin:/sbin command -v "$1"; }
# shellcheck disable=SC2086 # Both may hold several words.
has_header() { echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} -E -; }
has_gnu_time() { env time --version; }
has_jdk() { java -version && javac --release 11 -version; }
has_node() { node -e 'process.exit(parseInt(process.versions.node) >= 18 ? 0 : 1)'; }
has_libfuzzer() { echo 'int LLVMFuzzerTestOneInput;' | "${CLANG:-clang}" -fsanitize=fuzzer -xc - -o /dev/null; }
has_chromium() { [ -n "${CHROMIUM:-}" ] || has_command chromium || has_command chromium-browser; }

# Prints " PACKAGE" once for each that is missing.
missing_packages() {
    echo "$NEEDS" | {
        found=
        while read -r part package probe argument; do
            case " $* " in *" ${part:-none} "*) ;; *) continue ;; esac
            case "$found " in *" $package "*) continue ;; esac
            "$probe" "${argument%% *}" >/dev/null 2>&1 </dev/null || found="$found $package"
        done
        echo "$found"
    }
}

install=false also=
if [ "${1:-}" = --install ]; then
    install=true
    shift
elif [ "${1:-}" = --also ]; then
    also=$2
    shift 2
fi

missing=$(missing_packages "$@")
[ -n "$missing" ] || exit 0
if ! $install || ! has_command apt-get >/dev/null; then
    echo "Packages are missing. On Debian or Ubuntu: sudo apt-get install$(missing_packages "$@" "$also")" >&2
    exit 1
fi

echo "Installing what is missing:$missing"
as_root=$(dirname "$0")/as-root.sh
# One unreachable repository fails the update, though the others may have all that is needed.
"$as_root" apt-get -qq update || true
# shellcheck disable=SC2086 # A list of packages.
"$as_root" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing

missing=$(missing_packages "$@")
if [ -n "$missing" ]; then
    echo "Still missing or too old (Java must be 11 or later, Node.js 18 or later):$missing" >&2
    exit 1
fi
