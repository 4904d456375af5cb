# shellcheck shell=bash
# A standard taint goes by itself once barostat has been stopped for good.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

set_kubelet_thresholds_aside
configure "$HIGH_THRESHOLDS"
press memory
await 30 has_taint node.kubernetes.io/memory-pressure

step "stopping barostat"
guest systemctl stop barostat
holds 60 has_taint node.kubernetes.io/memory-pressure
await 900 untainted
step "lapsed"
expect condition_is BarostatMemoryPressure True
