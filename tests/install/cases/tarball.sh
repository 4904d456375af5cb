# shellcheck shell=bash
# The tarball installs, upgrades and uninstalls the service where /usr is read-only, and gives a
# user without root the program alone.

name=barostat-$VERSION-linux-amd64
boot 12 amd64
put "$DIST/$name.tar.gz" /var/tmp/
guest "tar -C /var/tmp -xf /var/tmp/$name.tar.gz"
install=/var/tmp/$name/install

step "beside the package it refuses"
install_deb amd64
expect prints 'package is installed' guest "$install"
guest apt-get -qq purge -y barostat

step "and the package refuses beside it"
guest "$install"
expect prints 'First run /usr/local/libexec/barostat/uninstall' guest apt-get -qq install -y /root/barostat.deb
expect not guest test -e /usr/bin/barostat
guest '/usr/local/libexec/barostat/uninstall && rm -r /etc/barostat'

step "without root"
as_user='setpriv --reuid 65534 --regid 65534 --clear-groups'
expect prints 'needs root' guest "$as_user $install"
guest "cd /tmp && $as_user mkdir -p 'my tools'/{man,share} && $as_user ln -s ../man 'my tools/share/man'"
guest "$as_user $install --no-service --prefix '/tmp/my tools'"
expect_equal "$(guest "'/tmp/my tools/bin/kubectl-barostat' --version")" "barostat $VERSION"
guest "$as_user '/tmp/my tools/libexec/barostat/uninstall'"
expect_equal "$(guest "find '/tmp/my tools' -xtype f -o -xtype l")" ''

step "with /usr read-only"
guest 'mount --bind /usr /usr && mount -o remount,bind,ro /usr'
guest "$install"
expect_equal "$(unit_property UnitFileState) $(unit_property ActiveState)" 'enabled active'
expect_equal "$(guest "readlink /proc/$(unit_property MainPID)/exe")" /opt/bin/barostat
guest "echo '# next' >>/var/tmp/$name/share/barostat/barostat.conf && $install"
expect guest grep -qx "'# next'" /etc/barostat/barostat.conf
expect_guarding
guest systemctl reload barostat

step "upgrade"
guest "echo 'protect-namespaces = mine' >>/etc/barostat/barostat.conf"
config=$(guest cat /etc/barostat/barostat.conf)
watch_node
before=$(unit_property MainPID)
expect prints 'is installed in /opt' guest "$install --prefix /srv"
guest "$install"
await 60 restarted_since "$before"
expect_equal "$(guest cat /etc/barostat/barostat.conf)" "$config"
holds 10 has_taint "$TAINT"
expect_no_gap "$TAINT"

step "uninstall"
guest /opt/libexec/barostat/uninstall
expect_match "$(guest 'ls /var/lib/barostat/incidents && rm -r /var/lib/barostat')" json
expect_gone
expect_equal "$(guest cat /etc/barostat/barostat.conf)" "$config"
