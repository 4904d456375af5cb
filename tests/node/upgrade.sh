# shellcheck shell=bash
# An unattended upgrade from an earlier release's package, after that release's `setup`, with an edited
# config and under pressure: no gap in a taint, no pod lost, and nothing to do by hand.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"
# shellcheck source=tests/node/eviction.sh
source "$TOP/tests/node/eviction.sh"

readonly CONFIG=/etc/barostat/barostat.conf
install_release() { guest 'dpkg --purge barostat && dpkg -i /root/release.deb'; }
upgrade() { guest 'apt-get -qq install -y /root/barostat.deb </dev/null'; }

expect_upgrade_from() { # VERSION
  local work release config kind before
  work=$(mktemp -d)
  defer rm -r "$work"
  release=$("$TOP/tests/node/released-package" "$1")
  dpkg-deb --extract "$release" "$work"
  put "$release" /root/release.deb
  defer guest dpkg --purge barostat

  step "settings that were never edited are renewed"
  install_release
  config=$(guest cat $CONFIG)
  upgrade
  expect guest cmp $CONFIG /usr/share/barostat/barostat.conf
  # Or this step has shown nothing: it needs a packaged config that differs from the release's.
  expect test -n "$config"
  expect test "$(guest cat $CONFIG)" != "$config"

  step "the release, as an operator has it"
  # A daemon that runs would write its summary again while that is being removed.
  guest dpkg --purge barostat
  undo_setup
  defer undo_setup
  install_release
  "$work/usr/bin/barostat" setup --kubeconfig "$KUBECONFIG"
  guest "echo 'eviction-hard = memory.available<350Mi,nodefs.available<30%' >>$CONFIG && systemctl reload barostat"
  config=$(guest cat $CONFIG)
  start_bystanders
  for kind in memory disk; do
    press $kind
    await 60 has_taint node.kubernetes.io/$kind-pressure
  done
  expect_match "$(scrape)" "version=\"${1//./\\.}\""
  expect_only_victim ''

  step "the upgrade"
  watch_node
  before=$(unit_property MainPID)
  upgrade
  await 30 restarted_since "$before"
  expect_equal "$(guest barostat --version)" "$("$LAB/barostat" --version)"
  expect_equal "$(guest cat $CONFIG)" "$config"
  expect_equal "$(guest 'ls /etc/barostat | xargs')" 'barostat.conf conf.d'
  # Longer than a burst's minute.
  holds 75 condition_is BarostatMemoryPressure True
  expect_no_gap node.kubernetes.io/memory-pressure
  expect_no_gap node.kubernetes.io/disk-pressure
  expect_only_victim ''

  step "the new program can lift the taints, and evict, with the rights that the release set up"
  for kind in memory disk; do relieve $kind; done
  await 120 untainted
  start_leak 20
  await 180 pod_gone leak
  expect_equal "$(evictions 'method="evict"')" 1
  expect_only_victim leak
}
