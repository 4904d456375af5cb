# shellcheck shell=bash
# A CronJob's pod takes the node to 0.8 of the threshold at the end of each run. Three runs end well.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

readonly HOLD_SECONDS=12

jobs_that() { # succeeded|failed
  api /apis/batch/v1/namespaces/default/jobs | jq "[.items[] | select(.status.$1 > 0)] | length"
}
has_succeeded() { (($(jobs_that succeeded) >= $1)); }

begin_troubles
start_memory_log
# Each run works out what there is to take, since that moves as pods come and go.
script="while read name kib unit; do [ \$name != MemAvailable: ] || mib=\$((kib / 1024 - $THRESHOLD_MIB * 8 / 10)); done </proc/meminfo;
  hog memory \$mib 40 >/tmp/log & until [ -s /tmp/log ]; do sleep 1; done; sleep $HOLD_SECONDS"
create "{apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {schedule: '* * * * *',
  concurrencyPolicy: Forbid, successfulJobsHistoryLimit: 10, jobTemplate: {spec: {backoffLimit: 0,
    template: {spec: {nodeName: $NODE, restartPolicy: Never, automountServiceAccountToken: false,
      containers: [{name: main, image: 'lab/tools:1', imagePullPolicy: Never, command: [sh, -c, '$script']}]}}}}}}"
await 420 has_succeeded 3
kubectl patch cronjob report --patch '{"spec": {"suspend": true}}'

end_run "three runs"
expect_equal "$(jobs_that failed)" 0
expect_lowest_under $THRESHOLD_MIB
expect prints 'evicting nothing because a burst is given a minute, and the growth is in pod default/report-' journal
expect_only_victim ''
