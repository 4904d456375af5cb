# shellcheck shell=bash
# A Deployment leaks to its own limit in an hour, and is warned of once before the kernel kills
# it. A pod whose page cache fills its limit is not.
# shellcheck source=tests/node/own_limit.sh
source "$TOP/tests/node/own_limit.sh"

begin_troubles
start_pod cache '{requests: {memory: 1Mi}, limits: {memory: 30Mi}}' fill /scratch/file 300 0.1
start_app app 150
begin_run
tell "$app" 'take 200 0.042'

await 3700 prints "container main of pod default/$app grows .* an hour, and reaches its memory limit of 150Mi" \
  events_on Deployment app NearingLimit
step "warned, at $(used_mib "$app") MiB"
guest barostat top
expect_equal "$(counted_kills)" '0 0 0'
seconds_left=$(in_top "$app" .secondsToLimit)
warned_at=$SECONDS
expect prints '^barostat_pods_at_limit.*nearing.* 1$' scrape

await 2000 prints '^1 0 0$' counted_kills
step "killed after $((SECONDS - warned_at)) s, and $seconds_left s were foretold"
expect test $(((SECONDS - warned_at - seconds_left) ** 2 * 16)) -lt $((seconds_left ** 2))
await 30 prints 'met its memory limit of 150Mi' events_on Deployment app OOMKilled
guest barostat incidents 1
expect_equal "$(journal | grep -c 'reaches its memory limit')" 1
expect_equal "$(in_top cache '"\(.secondsToLimit) \(.thrashing)"')" 'null false'
expect_unharmed cache
expect_node_untouched
