# shellcheck shell=bash
# A pod that has asked for it is evicted before its limit, and exits cleanly. A resize moves the
# limit, and a disruption budget holds the eviction back.
# shellcheck source=tests/node/own_limit.sh
source "$TOP/tests/node/own_limit.sh"

begin_troubles
begin_run
start_app app 60
kubectl annotate pod "$app" barostat/evict-at-limit=70%
kubectl patch pod "$app" --subresource resize -p '{"spec": {"containers": [{"name": "main", "resources": {"limits": {"memory": "150Mi"}}}]}}'
await 60 prints "^$((150 << 20))\$" in_top "$app" .limit

step "past 70% of its first limit, and then past 70% of its new one"
create "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app},
  spec: {maxUnavailable: 0, selector: {matchLabels: {app: app}}}}"
tell "$app" 'take 70 5' 'say rested'
await 60 said "$app" rested
holds 5 not prints 'evict pod' journal
tell "$app" 'flush 8' 'take 200 0.5'
await 150 prints 'a disruption budget' events_on Pod "$app" EvictionFailed
expect_unharmed "$app"
kubectl delete poddisruptionbudget app

await 90 said "$app" flushed
show_decisions
expect prints "evicted pod default/$app with 30s of grace: .* limit of 150Mi" events_on Deployment app PodEvicted
await 90 has_replaced app "$app"
expect_victims "$app"
expect_equal "$(oom_kills) $(counted_kills)" "$oom_kills_before 0 0 0"
expect_node_untouched
