#!/bin/sh
# Usage: build.sh PROGRAM BUILD
# Makes BUILD/PROGRAM_VERSION_ARCH.deb from what `make install-PROGRAM` installs. Needs no root.
set -eu
umask 022

package=$1 build=$2
here=$(dirname "$0")
version=$(sed -n 's/.*STALLREC_VERSION "\(.*\)"/\1/p' common/version.h)
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/$package

case ${DEBEMAIL:-} in
*'<'*) maintainer=$DEBEMAIL ;;
*) maintainer="${DEBFULLNAME:-stallrec} <${DEBEMAIL:-packages@stallrec.invalid}>" ;;
esac

"${MAKE:-make}" --silent --no-print-directory "install-$package" BUILD="$build" PREFIX=/usr \
    DESTDIR="$root" >/dev/null
strip "$root/usr/bin/$package"
gzip -9n "$root/usr/share/man/man1/$package.1"

# The notices of code that is inside the program go with it.
compiled_in=libxxhash-dev
[ "$package" = stallview ] || compiled_in="$compiled_in libiberty-dev libbpf-dev"
{
    cat LICENSE
    for library in $compiled_in; do
        printf '\n== The program holds code from %s, whose notice follows. ==\n\n' "$library"
        cat "/usr/share/doc/$library/copyright"
    done
} >"$root/usr/share/doc/$package/copyright"

# dpkg-shlibdeps insists on a source package around it.
mkdir "$root/DEBIAN"
printf 'Source: stallrec\n\nPackage: %s\nArchitecture: any\n' "$package" >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/$package")

cat - "$here/$package.control" >"$root/DEBIAN/control" <<END
Package: $package
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Section: devel
Priority: optional
END
for script in postinst prerm postrm; do
    [ ! -f "$here/$package.$script" ] || install -m 755 "$here/$package.$script" "$root/DEBIAN/$script"
done
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$build/${package}_${version}_$architecture.deb"
