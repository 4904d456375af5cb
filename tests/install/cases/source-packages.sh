# shellcheck shell=bash
# Both source packages rebuild, here on Debian 12, into packages that use its shared libraries.

cd "$WORK" || exit
export DEB_CXXFLAGS_SET=-O0
dpkg-source --extract "$DIST/barostat_$VERSION.dsc" source
(cd source && DEB_BUILD_OPTIONS='nocheck noautodbgsym' dpkg-buildpackage --build=binary --no-sign >../log 2>&1) ||
  fail "$(tail -n 30 log)"
expect_match "$(dpkg-deb --field barostat_*.deb Depends)" 'libfmt.*libprometheus-cpp.*libyaml'

cp "$TOP/packaging/rpm/debian-host.macros" .rpmmacros
HOME=$WORK rpmbuild --nodeps --without check --rebuild "$DIST/barostat-$VERSION-1.src.rpm" >log 2>&1 ||
  fail "$(tail -n 30 log)"
expect_match "$(rpm -qp --requires rpmbuild/RPMS/*/*.rpm | xargs)" 'libfmt.*libprometheus-cpp.*libyaml'
