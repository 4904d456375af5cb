# shellcheck shell=bash
# With the API server down, removal succeeds and prints a command that finishes the job later.
# shellcheck source=tests/node/pressure.sh
source "$TOP/tests/node/pressure.sh"

remove_cni_plugin
await 30 has_taint "$NETWORK_TAINT"

stop_api
output=$(guest 'dpkg --remove barostat 2>&1')
echo "$output"
expect not guest pgrep -x barostat
expect_match "$output" "barostat clear --node $NODE\$"

start_api
expect has_taint "$NETWORK_TAINT"
admin clear --node "$NODE"
await 90 untainted
