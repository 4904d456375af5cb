# shellcheck shell=bash
# A second build, in another folder and with no compiler cache, gives the same files. Signed with a
# throw-away key, they verify, and no longer do once they are changed.

copy=$WORK/elsewhere
mkdir "$copy"
git -C "$TOP" ls-files -z --cached --others --exclude-standard | tar -C "$TOP" --null -T - -c | tar -C "$copy" -x
export GNUPGHOME=$WORK/gnupg
mkdir -m 700 "$GNUPGHOME"
"$TOP/packaging/need" gnupg
defer gpgconf --kill all
gpg --batch --passphrase '' --quick-generate-key 'throw-away <key@example.org>' rsa3072 sign 1d
gpg --armor --export >"$WORK/key.asc"
expect prints 'no secret key' "$copy/packaging/build" --sign other@example.org amd64

CCACHE_DISABLE=1 DEB_BUILD_OPTIONS=nocheck TZ=Pacific/Auckland \
  "$copy/packaging/build" --sign key@example.org amd64 arm64 >"$WORK/log" 2>&1 ||
  fail "$(tail -n 30 "$WORK/log")"
cd "$copy/dist" || exit
rpm --dbpath "$WORK/rpm" --import "$WORK/key.asc"
deb_verifies() {
  gpg --verify <(ar p "$1" _gpgorigin) <(ar p "$1" debian-binary control.tar.xz data.tar.xz)
}

for arch in amd64 arm64; do
  deb=barostat_${VERSION}_$arch.deb
  expect cmp {.,"$DIST"}"/barostat-$VERSION-linux-$arch.tar.gz"
  expect cmp <(ar p "$deb" control.tar.xz data.tar.xz) <(ar p "$DIST/$deb" control.tar.xz data.tar.xz)
  expect deb_verifies "$deb"
  dpkg-deb --info "$deb" >/dev/null
done
for package in *.rpm; do
  expect test "$(rpm2cpio "$package" | wc -c)" -gt 0
  expect cmp <(rpm2cpio "$package") <(rpm2cpio "$DIST/$package")
  expect prints 'digests signatures OK' rpm --dbpath "$WORK/rpm" --checksig "$package"
done
gpg --verify SHA256SUMS.asc SHA256SUMS
sha256sum --check --quiet SHA256SUMS

step "changed files"
for file in "$deb" "$package" SHA256SUMS; do
  printf tampered | dd of="$file" bs=1 seek=$(($(stat -c %s "$file") / 2)) conv=notrunc status=none
done
expect not deb_verifies "$deb"
expect not rpm --dbpath "$WORK/rpm" --checksig "$package"
expect not gpg --verify SHA256SUMS.asc SHA256SUMS
