# shellcheck shell=bash
# An hour at rest gives no finding and no incident.
# shellcheck source=tests/node/findings.sh
source "$TOP/tests/node/findings.sh"

begin_troubles
begin_run
for ((minute = 10; minute <= 60; minute += 10)); do
  sleep 600
  step "minute $minute: $(scrape | sed -n 's/^barostat_resource_used_ratio{resource=//p' | xargs)"
done
expect prints '^barostat_resource_short.*inotify-watches.* 0$' scrape
expect_equal "$(told_findings)" ''
expect_equal "$(guest barostat incidents -o json | jq -c .incidents)" '[]'
expect prints '^ok +findings ' guest barostat doctor
expect_node_untouched
