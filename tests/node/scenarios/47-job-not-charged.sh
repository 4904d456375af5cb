# shellcheck shell=bash
# A Job that ignores DisruptionTarget is charged neither for an eviction nor for a kill.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

create_job() { # NAME
  create "{apiVersion: batch/v1, kind: Job, metadata: {name: $1}, spec: {backoffLimit: 0,
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]},
    template: {$(pod_spec "$1" '{requests: {memory: 50Mi}}' 'restartPolicy: Never' "nodeName: $NODE")}}}"
}

# What the Job controller holds against it: failed pods, counted or about to be, and verdicts.
charges() { # JOB
  api "/apis/batch/v1/namespaces/default/jobs/$1" |
    jq -c '.status | [(.failed // 0 | select(. > 0)), .uncountedTerminatedPods.failed[]?, .conditions[]?.type]'
}
is_judged() { has_replaced "$1" "$2" || [[ $(charges "$1") != '[]' ]]; } # JOB POD

# expect_not_charged JOB KILLS ORDER...
expect_not_charged() {
  local leak
  begin_run
  create_job "$1"
  await 60 has_pods "$1" 1
  leak=$(pods_of "$1")
  await_pods "$leak"

  tell "$leak" "${@:3}"
  await 120 is_judged "$1" "$leak"
  end_run "$1"
  expect_equal "$(charges "$1")" '[]'
  await 60 pod_gone "$leak"
  await_pods "$(pods_of "$1")"

  expect_equal "$(charges "$1")" '[]'
  expect_equal "$(evictions 'method="evict"') $(evictions 'method="kill"')" "1 $2"
  expect_victims "$leak"
  expect_unharmed db idle
  kubectl delete job "$1" --cascade=foreground
}

begin_troubles
expect_not_charged slow 0 'leave 78 8'
expect_not_charged fast 1 'take 4000 300'
