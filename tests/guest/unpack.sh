#!/bin/sh
# Usage: unpack.sh ARCH FOLDER PACKAGE...
# Downloads Debian packages of any architecture and unpacks them as FOLDER, whole or not at all.
# apt keeps its state beside FOLDER, so nothing is installed and the host's lists are untouched.
# With SUITE, they come from that release of Debian, by this machine's mirror.
# A linux-image-* metapackage stands for its kernel, of which only what a guest needs is kept.
set -eu
arch=$1 folder=$2
shift 2

state=$(dirname "$folder")/apt-$arch${SUITE:+-$SUITE}
mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
# Test files run side by side, and apt fails where another holds its lists.
exec 9>"$state/turn"
flock 9
[ ! -e "$folder" ] || exit 0
: >"$state/status"
if [ -n "${SUITE:-}" ]; then
    # shellcheck disable=SC2016 # apt's own variable.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $SUITE main" >"$state/sources.list"
    printf 'Dir::Etc::SourceList "%s";\nDir::Etc::SourceParts "-";\n' "$state/sources.list" >"$state/apt.conf"
    export APT_CONFIG="$state/apt.conf"
fi
work=$(mktemp -d "$folder-XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

private() {
    program=$1
    shift
    "$program" -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" \
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" \
        -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)" "$@"
}

# One unreachable repository fails the update, though the others may have all that is needed.
private apt-get -qq update || true
mkdir root
for package; do
    case $package in
    linux-image-*)
        kernel=$(private apt-cache depends "$package" | awk '/Depends: linux-image/ { print $2 }')
        private apt-get -qq download "${kernel:-$package}"
        dpkg -x ./*.deb whole
        mv whole/boot/vmlinuz-* root/vmlinuz
        mkdir root/modules
        for name in '9p*' 'virtio*' netfs fscache irqbypass ccp kvm kvm-amd; do
            find whole -name "$name.ko*" -exec mv {} root/modules \;
        done
        ;;
    *)
        private apt-get -qq download "$package"
        dpkg -x ./*.deb root
        ;;
    esac
    rm ./*.deb
done
mv -T root "$folder"
