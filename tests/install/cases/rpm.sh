# shellcheck shell=bash
# The rpm obeys the host's presets, keeps its taint and an edited config through an upgrade, and
# leaves only the state folder when it is erased. Debian's rpm knows of no installed library, hence --nodeps.

dpkg-deb --raw-extract "$DIST/barostat_${VERSION}_amd64.deb" "$WORK/files"
echo '# next' >>"$WORK/files/usr/share/barostat/barostat.conf"
dpkg-deb --build "$WORK/files" "$WORK/next.deb"
"$TOP/packaging/rpm/build" "$WORK/next" "$WORK/next.deb" --define 'dist .next'
boot 13 amd64 rpm
put "$DIST/barostat-$VERSION-1.x86_64.rpm" /root/barostat.rpm
put "$WORK"/next/*.rpm /root/next.rpm

step "with Fedora's default preset it stays off"
guest "mkdir -p /etc/systemd/system-preset && echo 'disable *' >/etc/systemd/system-preset/99-default.preset"
guest rpm -i --nodeps /root/barostat.rpm
expect_equal "$(unit_property UnitFileState) $(unit_property ActiveState)" 'disabled inactive'
guest rpm -U --nodeps /root/next.rpm
expect_equal "$(unit_property UnitFileState) $(unit_property ActiveState)" 'disabled inactive'
expect guest grep -qx "'# next'" /etc/barostat/barostat.conf
guest rpm -e barostat

step "over a tarball's service it refuses"
guest 'tar -C /root -xz && /root/barostat-*/install' <"$DIST/barostat-$VERSION-linux-amd64.tar.gz"
expect prints 'First run /usr/local/libexec/barostat/uninstall' guest rpm -i --nodeps /root/barostat.rpm
expect not guest rpm -q barostat
guest '/usr/local/libexec/barostat/uninstall && rm -r /etc/barostat'

step "a site's preset enables it"
guest "echo 'enable barostat.service' >/etc/systemd/system-preset/10-site.preset"
guest rpm -i --nodeps /root/barostat.rpm
expect_equal "$(unit_property UnitFileState)" enabled
guest rpm --verify --nodeps barostat
guest systemctl enable --now barostat
expect_guarding

step "upgrade"
guest "echo 'protect-namespaces = mine' >>/etc/barostat/barostat.conf"
config=$(guest cat /etc/barostat/barostat.conf)
watch_node
before=$(unit_property MainPID)
guest rpm -U --nodeps /root/next.rpm
await 60 restarted_since "$before"
expect_equal "$(guest rpm -q barostat)" "barostat-$VERSION-1.next.x86_64"
expect_equal "$(guest cat /etc/barostat/barostat.conf)" "$config"
holds 10 has_taint "$TAINT"
expect_no_gap "$TAINT"

step "erase"
incidents=$(guest ls /var/lib/barostat/incidents)
expect_match "$incidents" json
guest rpm -e barostat
expect_equal "$(guest 'ls /var/lib/barostat/incidents && rm -r /var/lib/barostat')" "$incidents"
expect_gone
expect_equal "$(guest cat /etc/barostat/barostat.conf.rpmsave)" "$config"
