# shellcheck shell=bash
# Four replicas of a Deployment leak, none of them enough to stand out alone. Only replicas go.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

has_stopped_leaking() { pod_gone "$1" || [[ $(pod_restarts "$1") == [1-9]* ]]; }

trouble() {
  local app=web-$1 replicas name
  create_deployment "$app" 4 '{requests: {memory: 20Mi}}'
  await 60 has_pods "$app" 4
  mapfile -t replicas < <(pods_of "$app")
  await_pods "${replicas[@]}"

  for name in "${replicas[@]}"; do tell "$name" 'take 4000 12'; done
  for name in "${replicas[@]}"; do await 120 has_stopped_leaking "$name"; done
  await_calm

  for name in "${replicas[@]}"; do expect_match "$(victims)" "$name"; done
  expect_victims "( ?$app-[a-z0-9-]+)+"
  expect_unharmed db idle
  kubectl delete deployment "$app" --cascade=foreground
}

in_each_run trouble
