# shellcheck shell=bash
# Something on the node is short while all four conditions are fine, beside db and idle.
# shellcheck source=tests/node/own_limit.sh
source "$TOP/tests/node/own_limit.sh"

# Each as "RESOURCE HOLDER: MESSAGE".
findings() { guest barostat status -o json | jq -r '.findings[] | "\(.resource) \(.holder): \(.message)"'; }
no_finding() { [[ $(guest barostat status -o json | jq '.findings == []') == true ]]; }
# All that were told in this run.
told_findings() { journal -o json | jq -r 'select(.BAROSTAT_RESOURCE and .PRIORITY == "4").MESSAGE'; }
doctor_finds() { prints "^problem +$1 " guest barostat doctor; }

# expect_named RESOURCE HOLDER: by the daemon itself, in every place.
expect_named() {
  await 300 prints "^$1 $2: " findings
  findings
  expect doctor_finds "$1"
  expect prints "^barostat_resource_short.resource=\"$1\". 1\$" scrape
  await 90 prints "$2" events_on Node "$NODE" ResourceShort
}

end_pod() { kubectl delete pod "$1" --grace-period 1; }
