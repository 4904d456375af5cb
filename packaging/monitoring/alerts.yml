# Prometheus alert rules for barostat. Page on "critical", file a ticket on "warning".
# A node in observe mode is on trial, so it raises nothing above "info".
groups:
  - name: barostat
    rules:
      # A condition stays raised for a minute after the trouble ends, so a blip lasts that long.
      - alert: BarostatNodePressure
        expr: |
          barostat_condition{status="true"} == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has had {{ $labels.condition }} for 5 minutes.{{ with printf \"barostat_signal_bound_by{instance='%s',condition='%s'}\" $labels.instance $labels.condition | query }} The limit of the {{ . | first | label \"limit\" }} binds.{{ end }}"
          description: "`barostat status` on the node says why, and what would clear it."

      - alert: BarostatPressureObserved
        expr: |
          barostat_condition{status="true"} == 1
          and on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.condition }}, and barostat only observes.{{ with printf \"barostat_signal_bound_by{instance='%s',condition='%s'}\" $labels.instance $labels.condition | query }} The limit of the {{ . | first | label \"limit\" }} binds.{{ end }}"
          description: "`barostat status` on the node says what it would have done."

      # With no delay: the daemon has watched the growth for longer than there is left.
      - alert: BarostatShortageComing
        expr: |
          barostat_time_to_threshold_seconds > 0 and barostat_leaks > 0
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: warning}
        annotations: &coming
          summary: "{{ $labels.instance }} reaches its threshold of {{ $labels.signal }} in {{ $value | humanizeDuration }}.{{ with printf \"barostat_signal_bound_by{instance='%s',signal='%s'}\" $labels.instance $labels.signal | query }} The limit of the {{ . | first | label \"limit\" }} binds.{{ end }}"
          description: "`barostat top` on the node names the leak."

      - alert: BarostatShortageComing
        expr: |
          barostat_time_to_threshold_seconds > 0 and barostat_leaks > 0
          and on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: info}
        annotations: *coming

      - alert: BarostatPodNearingLimit
        expr: |
          barostat_pods_at_limit{state="nearing"} > 0
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: warning}
        annotations: &nearing
          summary: "A pod on {{ $labels.instance }} leaks toward its own memory limit."
          description: "The Event NearingLimit on its workload has the time left, as has `barostat top` on the node."

      - alert: BarostatPodNearingLimit
        expr: |
          barostat_pods_at_limit{state="nearing"} > 0
          and on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: info}
        annotations: *nearing

      - alert: BarostatPodThrashing
        expr: |
          barostat_pods_at_limit{state="thrashing"} > 0
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: warning}
        annotations: &thrashing
          summary: "A pod on {{ $labels.instance }} is thrashing at its own memory limit."
          description: "The Event Thrashing on its workload names it, as does `barostat top` on the node. Raise its limit."

      - alert: BarostatPodThrashing
        expr: |
          barostat_pods_at_limit{state="thrashing"} > 0
          and on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: info}
        annotations: *thrashing

      # A shortage at the edge of its limit comes and goes.
      - alert: BarostatResourceShort
        expr: |
          avg_over_time(barostat_resource_short[5m]) > 0.5
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: warning}
        annotations: &short
          summary: "{{ $labels.instance }} is short of {{ $labels.resource }}.{{ with printf \"barostat_workload_holding{instance='%s',resource='%s'}\" $labels.instance $labels.resource | query }} The holder is {{ with . | first | label \"namespace\" }}{{ . }}/{{ end }}{{ . | first | label \"workload\" }}.{{ end }}"
          description: "The Event ResourceShort on the Node says who has most of it. `barostat doctor` on the node gives the remedy."

      - alert: BarostatResourceShort
        expr: |
          avg_over_time(barostat_resource_short[5m]) > 0.5
          and on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: info}
        annotations: *short

      - alert: BarostatOOMKill
        expr: |
          increase(barostat_oom_kills_total[15m]) > 0
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: warning}
        annotations: &killed
          summary: "The kernel killed a process on {{ $labels.instance }} for lack of memory (scope: {{ $labels.scope }})."
          description: "The Event OOMKilled on its workload names the container, as does `barostat incidents` on the node."

      - alert: BarostatOOMKill
        expr: |
          increase(barostat_oom_kills_total[15m]) > 0
          and on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: info}
        annotations: *killed

      # A pod that is killed and then evicted counts under both methods, and must count once.
      - alert: BarostatEvictionLoop
        expr: |
          max by (job, instance) (
            sum by (job, instance, method) (increase(barostat_evictions_total[30m]))
            or sum by (job, instance) (increase(barostat_host_kills_total[30m]))
          ) > 4.5
        labels: {severity: critical}
        annotations:
          summary: "barostat on {{ $labels.instance }} has had five victims or more in 30 minutes."
          description: "A workload keeps coming back, or the node is too small. See `barostat incidents` there."

      # On a node that is short already, the count may have begun before the first scrape.
      - alert: BarostatWouldHaveEvicted
        expr: |
          sum by (job, instance, resource) (
            (barostat_withheld_actions_total unless barostat_withheld_actions_total offset 1h)
            or increase(barostat_withheld_actions_total[1h])
          ) > 0
        labels: {severity: info}
        annotations:
          summary: "In evict mode, barostat would have acted on {{ $labels.instance }} for lack of {{ $labels.resource }}."
          description: "`barostat incidents` on the node names the victim, and the reason."

      # "unsupported" is a fact about the host, not a fault.
      - alert: BarostatSignalUnknown
        expr: |
          barostat_signal_state{state="unknown"} == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "barostat cannot read {{ $labels.signal }} on {{ $labels.instance }}."
          description: "That signal is unguarded. `barostat check` on the node names the cause."

      # This raises no condition: the pods that run are well, and must keep their traffic.
      - alert: BarostatPodAddressesLow
        expr: |
          barostat_cni_addresses_used / barostat_cni_addresses_capacity >= 0.9
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used {{ $value | humanizePercentage }} of its pod addresses."
          description: "With none left, no new pod starts there. `barostat doctor` gives the remedy."

      # Nor does this: the kubelet has no signal for it.
      - alert: BarostatLogFilesystemLow
        expr: |
          barostat_signal_state{signal=~"logfs.*",state="low"} == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is low on {{ $labels.signal }}, the filesystem of its pods' logs."
          description: "When it is full, logs are lost and new containers may not start. `barostat check` names the mount."

      - alert: BarostatSettingsRefused
        expr: |
          barostat_settings_refused == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "barostat on {{ $labels.instance }} refuses its config, and runs on the last good one."
          description: "`barostat status` on the node names the line."

      # With no delay: there are ten minutes in which to take a slip back.
      - alert: BarostatThresholdOnTrial
        expr: |
          barostat_threshold_on_trial == 1
          and on (job, instance, signal) barostat_signal_state{state="low"} == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is under a newly raised threshold for {{ $labels.signal }}."
          description: "It is tainted, and pods go when the trial ends. `barostat status` on the node says when."

      # The route is unknown until the API has answered, which BarostatAPIUnreachable covers.
      - alert: BarostatTaintsNotPermitted
        expr: |
          barostat_taints_permitted == 0
          unless on (job, instance) barostat_taint_route{route="unknown"} == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "barostat may not taint {{ $labels.instance }}."
          description: "Run `barostat setup` for the cluster. `barostat doctor` gives the command."

      - alert: BarostatTaintMissing
        expr: |
          barostat_taint_wanted == 1 and barostat_taint_applied == 0
          and on (job, instance) barostat_taints_permitted == 1
          and on (job, instance) barostat_api_reachable == 1
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lacks the taint {{ $labels.key }}, which barostat wants."
          description: "New pods still land there. Check the controller manager and barostat's log."

      - alert: BarostatAPIUnreachable
        expr: |
          barostat_api_reachable == 0
          unless on (job, instance) barostat_mode{mode="observe"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "barostat on {{ $labels.instance }} cannot reach the API server."
          description: "Only the last resort guards the node. `barostat doctor` names the cause."

      - alert: BarostatLastResortUsed
        expr: >
          sum by (job, instance, resource) (increase(barostat_evictions_total{method="kill"}[15m])) > 0
          or sum by (job, instance, resource) (increase(barostat_host_kills_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "barostat killed a container or a host process on {{ $labels.instance }} for lack of {{ $labels.resource }}."
          description: "`barostat incidents` on the node names it, and the reason."

      # An agent that is down reports no mode, so go by its last one within a day.
      - alert: BarostatAgentDown
        expr: |
          up{job="barostat"} == 0
          unless on (job, instance) last_over_time(barostat_mode{mode="observe"}[1d]) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "barostat on {{ $labels.instance }} does not answer."
          description: "The node is down or unguarded. See `systemctl status barostat` there."
