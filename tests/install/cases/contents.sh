# shellcheck shell=bash
# An architecture's three packages hold one program, with a notice for each library that is listed.

(cd "$DIST" && sha256sum --check --quiet SHA256SUMS)
for names in amd64:x86_64 arm64:aarch64; do
  arch=${names%:*} folder=$WORK/${names%:*}
  mkdir -p "$folder"/{deb,rpm,tarball/usr}
  dpkg-deb --extract "$DIST/barostat_${VERSION}_$arch.deb" "$folder/deb"
  rpm2archive -n - <"$DIST/barostat-$VERSION-1.${names#*:}.rpm" | tar -C "$folder/rpm" -x
  tar -C "$folder/tarball/usr" --strip-components 1 -xf "$DIST/barostat-$VERSION-linux-$arch.tar.gz"
  expect_equal "$(grep -cE "$VERSION.*($arch|${names#*:})" "$DIST/SHA256SUMS")" 4

  "$TOP/packaging/check-portable" "$folder/deb/usr/bin/barostat"
  for file in bin/barostat share/barostat/{third-party-notices.txt,sbom.cdx.json}; do
    for kind in rpm tarball; do expect cmp "$folder/deb/usr/$file" "$folder/$kind/usr/$file"; done
  done
  libraries=$(jq -r '.components[] | "\(.name) \(.version)"' "$DIST/barostat-$VERSION-linux-$arch.cdx.json")
  expect_match "$libraries" '^libyaml [0-9.]+$'
  while read -r library; do
    expect grep -qF "======== $library" "$folder/deb/usr/share/barostat/third-party-notices.txt"
  done <<<"$libraries"
done
