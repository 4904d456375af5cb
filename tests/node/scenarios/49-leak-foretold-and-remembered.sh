# shellcheck shell=bash
# A Deployment leaks for about an hour. `top`, an Event and Prometheus name it before any
# threshold is crossed. It is killed with the API away, the power fails, and the story survives.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

# So slow that the warning comes while the node still has page cache to spare, and does not stall.
readonly LEAK_SECONDS=4500 PROMETHEUS=127.0.0.1:19090

# On the shipped scrape config and rules.
start_prometheus() {
  local folder
  folder=$(mktemp -d)
  defer rm -rf "$folder"
  cp "$TOP/packaging/monitoring/alerts.yml" "$folder/"
  { echo 'global: {evaluation_interval: 15s}' &&
    sed "s/localhost:9746/$NODE_ADDRESS:9746/" "$TOP/packaging/monitoring/scrape.yml"; } >"$folder/prometheus.yml"
  prometheus --config.file "$folder/prometheus.yml" --storage.tsdb.path "$folder/data" \
    --web.listen-address $PROMETHEUS &>"$folder/log" &
  defer end_job $!
}
# query EXPRESSION: the labels of each series.
query() { curl -fsS "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" | jq -c '.data.result[].metric'; }
incident() { guest barostat incidents -o json | jq -r ".incidents[0] | $1"; }
events_of() { api "/api/v1/namespaces/default/events?fieldSelector=$1" | jq -r '.items[].message'; }

configure 'metrics-workloads = true'
start_prometheus
begin_troubles
create_deployment app 1 '{}'
await 60 has_pods app 1
leak=$(pods_of app)
await_pods "$leak"
await 60 prints barostat query 'up == 1'
await 60 admin nodes
rate=$(awk -v room=$(($(available_mib) - THRESHOLD_MIB)) "BEGIN {print room / $LEAK_SECONDS}")
step "leaking $rate MiB/s"
tell "$leak" "leave $((THRESHOLD_MIB + 25)) $rate"

await $LEAK_SECONDS prints firing query 'ALERTS{alertname="BarostatShortageComing"}'
step "the alert fires, with $(available_mib) MiB available"
guest barostat top
expect_equal "$(guest barostat top -o json | jq -r '.consumers[0] | "\(.name) \(.owner) \(.leaking)"')" \
  "default/$leak Deployment/app true"
expect prints "Leaking .*pod default/$leak grows .* an hour" kubectl describe deployment app
await 90 prints '"workload":"Deployment/app"' query 'barostat_workload_leaking == 1'
expect_always '.taints == [] and .conditions.BarostatMemoryPressure.status == "False"'
expect_equal "$(guest barostat incidents -o json | jq -c .incidents)" '[]'
expect_equal "$(events_of reason=Leaking | grep -c "$leak")" 1
stop_watching_node

step "the API goes away"
stop_api
tell "$leak" 'take 4000 2'
await $LEAK_SECONDS kills_reach 1
expect_victims "$leak"
step "killed; the power fails"
reset_guest
guest 'barostat incidents && barostat incidents 1'
expect_equal "$(incident '"\(.condition) \(.cause)"')" "MemoryPressure default/$leak"
expect_equal "$(incident '.actions[] | select(.outcome == "killed").target')" "default/$leak"
expect prints "killed default/$leak" guest barostat incidents
expect prints 'Last incident' guest barostat status

step "the API is back"
start_api
await 120 prints "killed pod default/$leak" events_of involvedObject.kind=Deployment,reason=PodKilled
expect prints "killed pod default/$leak" kubectl describe deployment app
expect prints "killed pod default/$leak" kubectl describe node "$NODE"
await 120 prints "running .*killed default/$leak" admin nodes
