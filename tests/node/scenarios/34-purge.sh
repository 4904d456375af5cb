# shellcheck shell=bash
# Purging the package under pressure leaves the Node as it was before, with either kind of key.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

# All but time stamps and bookkeeping.
snapshot() {
  node '{spec, labels: .metadata.labels, annotations: .metadata.annotations,
    conditions: [.status.conditions[] | {type, status, reason, message}] | sort_by(.type)}'
}
is_as_before() { [[ $(snapshot) == "$before" ]]; }
purge() { guest 'rm -f /etc/barostat/conf.d/lab.conf && dpkg --purge barostat'; }

defer undo_setup
admin setup --taint-keys own
defer kubectl taint node "$NODE" example.com/foreign-
kubectl taint node "$NODE" example.com/foreign=1:PreferNoSchedule
purge
before=$(snapshot)
expect not prints Barostat snapshot
press disk
remove_cni_plugin

for route in standard:node.kubernetes.io own:barostat; do
  step "taint-keys = ${route%:*}"
  install_package
  configure "$HIGH_THRESHOLDS" "taint-keys = ${route%:*}" 'disk-taint = barostat/full=yes:PreferNoSchedule'
  await 30 has_taint "${route#*:}/disk-pressure"
  await 30 has_taint barostat/full
  await 30 has_taint "$NETWORK_TAINT"

  purge
  await 30 is_as_before
  expect_equal "$(guest 'find /etc /run/barostat* /usr /var/lib -iname "*barostat*" 2>/dev/null; echo end')" end
done
