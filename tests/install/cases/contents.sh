# shellcheck shell=bash
# An architecture's three packages and the image hold one program, with a notice for each library that
# is listed. kubectl finds the plugin and its completion in each package.

(cd "$DIST" && sha256sum --check --quiet SHA256SUMS)
for names in amd64:x86_64 arm64:aarch64; do
  arch=${names%:*} folder=$WORK/${names%:*}
  mkdir -p "$folder"/{deb,rpm,tarball/usr}
  dpkg-deb --extract "$DIST/barostat_${VERSION}_$arch.deb" "$folder/deb"
  rpm2archive -n - <"$DIST/barostat-$VERSION-1.${names#*:}.rpm" | tar -C "$folder/rpm" -x
  tar -C "$folder/tarball/usr" --strip-components 1 -xf "$DIST/barostat-$VERSION-linux-$arch.tar.gz"
  expect_equal "$(grep -cE "$VERSION.*($arch|${names#*:})" "$DIST/SHA256SUMS")" 4

  skopeo --override-arch "$arch" copy "oci-archive:$DIST/barostat-$VERSION.oci.tar" "oci:$folder/oci:$VERSION"
  umoci raw unpack --image "$folder/oci:$VERSION" "$folder/image"

  "$TOP/packaging/check-portable" "$folder/deb/usr/bin/barostat"
  for file in bin/barostat share/barostat/{third-party-notices.txt,sbom.cdx.json}; do
    for kind in rpm tarball; do expect cmp "$folder/deb/usr/$file" "$folder/$kind/usr/$file"; done
  done
  expect cmp "$folder"/{deb,image}/usr/bin/barostat
  if [[ $arch == amd64 ]]; then
    expect_equal "$(chroot "$folder/image" /usr/bin/barostat --version)" "barostat $VERSION"
    for kind in deb rpm tarball; do
      with_plugin=(env "PATH=$folder/$kind/usr/bin:$PATH" kubectl)
      expect_equal "$("${with_plugin[@]}" barostat --version)" "barostat $VERSION"
      expect prints '^--selector$' "${with_plugin[@]}" __complete barostat nodes --se
      expect prints '^taint$' "${with_plugin[@]}" __complete barostat run --mode=t
    done
  else
    expect_equal "$(qemu-aarch64 -L "$folder/image" "$folder/image/usr/bin/barostat" --version)" "barostat $VERSION"
  fi
  libraries=$(jq -r '.components[] | "\(.name) \(.version)"' "$DIST/barostat-$VERSION-linux-$arch.cdx.json")
  expect_match "$libraries" '^libyaml [0-9.]+$'
  while read -r library; do
    expect grep -qF "======== $library" "$folder/deb/usr/share/barostat/third-party-notices.txt"
  done <<<"$libraries"
done
