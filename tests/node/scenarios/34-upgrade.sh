# shellcheck shell=bash
# An upgrade under pressure keeps the edited config and the taints.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

work=$(mktemp -d)
defer rm -r "$work"
dpkg-deb --raw-extract "$LAB/barostat.deb" "$work/next"
cp "$LAB/barostat" "$work/next/usr/bin/"
sed -i 's/^Version: .*/&+next/' "$work/next/DEBIAN/control"
dpkg-deb --build -Znone "$work/next" "$work/next.deb"
put "$work/next.deb" /tmp/

defer guest dpkg --purge barostat
guest "echo 'eviction-hard = nodefs.available<30%' >>/etc/barostat/barostat.conf && systemctl reload barostat"
config=$(guest cat /etc/barostat/barostat.conf)
press disk
remove_cni_plugin
await 30 has_taint node.kubernetes.io/disk-pressure
await 30 has_taint "$NETWORK_TAINT"

watch_node
before=$(unit_property MainPID)
guest dpkg -i /tmp/next.deb
await 30 restarted_since "$before"
expect_match "$(guest dpkg-query -W barostat)" '\+next$'
expect_equal "$(guest cat /etc/barostat/barostat.conf)" "$config"
holds 25 condition_is BarostatDiskPressure True
expect_no_gap node.kubernetes.io/disk-pressure
expect_no_gap "$NETWORK_TAINT"
