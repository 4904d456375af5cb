# Cases for `promtool test rules`. Each lists every alert that fires, so a stray one fails it too.
rule_files:
  - ../../packaging/monitoring/alerts.yml
evaluation_interval: 1m

tests:
  - name: lasting pressure pages, and a blip does not
    interval: 1m
    input_series:
      - {series: 'barostat_condition{instance="a",condition="DiskPressure",status="true"}', values: 1x10 0x10}
      - {series: 'barostat_condition{instance="b",condition="PIDPressure",status="true"}', values: 0 0 1 1 1 1 0x10}
      - {series: 'barostat_condition{instance="c",condition="PIDPressure",status="false"}', values: 1x20}
      - {series: 'barostat_mode{instance="a",mode="observe"}', values: 0x20}
      - {series: 'barostat_mode{instance="other",mode="observe"}', values: 1x20}
    alert_rule_test:
      - eval_time: 5m
        alertname: BarostatNodePressure
        exp_alerts:
          - exp_labels: {instance: a, condition: DiskPressure, status: "true", severity: critical}
            exp_annotations:
              summary: a has had DiskPressure for 5 minutes.
              description: "`barostat status` on the node says why, and what would clear it."
    promql_expr_test:
      - {eval_time: 4m, expr: &firing 'count by (alertname, instance, severity) (ALERTS{alertstate="firing"})'}
      - eval_time: 8m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatNodePressure",instance="a",severity="critical"}', value: 1}]
      - {eval_time: 11m, expr: *firing}

  - name: an alert says which limit binds, where the pods have one of their own
    interval: 1m
    input_series:
      - {series: 'barostat_condition{instance="a",condition="MemoryPressure",status="true"}', values: 1x10}
      - {series: 'barostat_time_to_threshold_seconds{instance="a",signal="pid.available"}', values: 600x10}
      - {series: 'barostat_leaks{instance="a",signal="pid.available"}', values: 1x10}
      - {series: 'barostat_signal_bound_by{instance="a",condition="MemoryPressure",signal="memory.available",limit="pods"}', values: 1x10}
      - {series: 'barostat_signal_bound_by{instance="a",condition="PIDPressure",signal="pid.available",limit="node"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: BarostatNodePressure
        exp_alerts:
          - exp_labels: {instance: a, condition: MemoryPressure, status: "true", severity: critical}
            exp_annotations:
              summary: a has had MemoryPressure for 5 minutes. The limit of the pods binds.
              description: "`barostat status` on the node says why, and what would clear it."
      - eval_time: 5m
        alertname: BarostatShortageComing
        exp_alerts:
          - exp_labels: {instance: a, signal: pid.available, severity: warning}
            exp_annotations:
              summary: a reaches its threshold of pid.available in 10m 0s. The limit of the node binds.
              description: "`barostat top` on the node names the leak."

  - name: an unknown signal warns, and an unsupported or absent one does not
    interval: 1m
    input_series:
      - {series: 'barostat_signal_state{instance="a",signal="nodefs.available",state="unknown"}', values: 1x20}
      - {series: 'barostat_signal_state{instance="b",signal="memory.stall",state="unknown"}', values: 0x20}
      - {series: 'barostat_signal_state{instance="b",signal="memory.stall",state="unsupported"}', values: 1x20}
      - {series: 'barostat_condition{instance="b",condition="NetworkUnavailable",status="unknown"}', values: 1x20}
      - {series: 'up{job="barostat",instance="with-no-signals"}', values: 1x20}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatSignalUnknown",instance="a",severity="warning"}', value: 1}]

  - name: a range that stays nine tenths used warns, and a burst does not
    interval: 1m
    input_series:
      - {series: 'barostat_cni_addresses_used{instance="a"}', values: 90x20}
      - {series: 'barostat_cni_addresses_capacity{instance="a"}', values: 100x20}
      - {series: 'barostat_cni_addresses_used{instance="b"}', values: 89x20}
      - {series: 'barostat_cni_addresses_capacity{instance="b"}', values: 100x20}
      - {series: 'barostat_cni_addresses_used{instance="c"}', values: 10 100x8 10x10}
      - {series: 'barostat_cni_addresses_capacity{instance="c"}', values: 100x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: BarostatPodAddressesLow
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has used 90% of its pod addresses.
              description: "With none left, no new pod starts there. `barostat doctor` gives the remedy."
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatPodAddressesLow",instance="a",severity="warning"}', value: 1}]

  - name: a log filesystem that is low warns, and a low nodefs is left to its condition
    interval: 1m
    input_series:
      - {series: 'barostat_signal_state{instance="a",signal="logfs.available",state="low"}', values: 1x20}
      - {series: 'barostat_signal_state{instance="a",signal="nodefs.available",state="low"}', values: 1x20}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - eval_time: 10m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatLogFilesystemLow",instance="a",severity="warning"}', value: 1}]

  - name: taints that are not permitted give one alert
    interval: 1m
    input_series:
      - {series: 'barostat_taints_permitted{instance="a"}', values: 0x20}
      - {series: 'barostat_taint_route{instance="a",route="unknown"}', values: 0x20}
      - {series: 'barostat_api_reachable{instance="a"}', values: 1x20}
      - {series: 'barostat_taint_wanted{instance="a",key="k"}', values: 1x20}
      - {series: 'barostat_taint_applied{instance="a",key="k"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing}
      - eval_time: 15m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatTaintsNotPermitted",instance="a",severity="warning"}', value: 1}]

  - name: a permitted taint that does not appear warns
    interval: 1m
    input_series:
      - {series: 'barostat_taints_permitted{instance="a"}', values: 1x20}
      - {series: 'barostat_api_reachable{instance="a"}', values: 1x20}
      - {series: 'barostat_taint_wanted{instance="a",key="missing"}', values: 1x20}
      - {series: 'barostat_taint_applied{instance="a",key="missing"}', values: 0x20}
      - {series: 'barostat_taint_wanted{instance="a",key="there"}', values: 1x20}
      - {series: 'barostat_taint_applied{instance="a",key="there"}', values: 1x20}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - eval_time: 5m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatTaintMissing",instance="a",severity="warning"}', value: 1}]

  - name: an API out of reach gives one alert, from the start or later
    interval: 1m
    input_series:
      - {series: 'barostat_api_reachable{instance="a"}', values: 0x20}
      - {series: 'barostat_taints_permitted{instance="a"}', values: 0x20}
      - {series: 'barostat_taint_route{instance="a",route="unknown"}', values: 1x20}
      - {series: 'barostat_api_reachable{instance="b"}', values: 1 0x20}
      - {series: 'barostat_taints_permitted{instance="b"}', values: 1x20}
      - {series: 'barostat_taint_wanted{instance="b",key="k"}', values: 1x20}
      - {series: 'barostat_taint_applied{instance="b",key="k"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarostatAPIUnreachable",instance="a",severity="warning"}', value: 1}
          - {labels: '{alertname="BarostatAPIUnreachable",instance="b",severity="warning"}', value: 1}

  - name: a kill warns for a while, and an eviction or a restart does not
    interval: 1m
    input_series:
      - {series: 'barostat_evictions_total{instance="a",resource="memory",method="kill"}', values: 0 0 1x30}
      - {series: 'barostat_evictions_total{instance="b",resource="memory",method="evict"}', values: 0 0 1x30}
      - {series: 'barostat_evictions_total{instance="c",resource="memory",method="kill"}', values: 4 4 0x30}
      - {series: 'barostat_host_kills_total{instance="d",resource="pids"}', values: 0 0 1x30}
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarostatLastResortUsed",instance="a",severity="warning"}', value: 1}
          - {labels: '{alertname="BarostatLastResortUsed",instance="d",severity="warning"}', value: 1}
      - {eval_time: 20m, expr: *firing}

  - name: an agent that stays down pages, and a restart or another job does not
    interval: 1m
    input_series:
      - {series: 'up{job="barostat",instance="a"}', values: 1 1 0x20}
      - {series: 'barostat_mode{job="barostat",instance="a",mode="observe"}', values: 1 0 stale}
      - {series: 'up{job="barostat",instance="b"}', values: 1 1 0 0 1x20}
      - {series: 'up{job="other",instance="c"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 6m, expr: *firing}
      - eval_time: 7m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatAgentDown",instance="a",severity="critical"}', value: 1}]

  - name: a refused config warns once it has lasted, and a threshold on trial pages at once if it is met
    interval: 1m
    input_series:
      - {series: 'barostat_settings_refused{instance="a"}', values: 1x20}
      - {series: 'barostat_settings_refused{instance="b"}', values: 1 1 0x18}
      - {series: 'barostat_threshold_on_trial{instance="c",signal="memory.available"}', values: 0 1 1 0x17}
      - {series: 'barostat_signal_state{instance="c",signal="memory.available",state="low"}', values: 0 1 1 0x17}
      - {series: 'barostat_threshold_on_trial{instance="d",signal="memory.available"}', values: 0 1 1 0x17}
      - {series: 'barostat_signal_state{instance="d",signal="memory.available",state="low"}', values: 0x20}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatThresholdOnTrial",instance="c",severity="critical"}', value: 1}]
      - eval_time: 6m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatSettingsRefused",instance="a",severity="warning"}', value: 1}]

  - name: nothing in observe mode pages or warns
    interval: 1m
    input_series:
      - {series: 'barostat_mode{instance="a",mode="observe"}', values: 1x20}
      - {series: 'barostat_condition{instance="a",condition="MemoryPressure",status="true"}', values: 1x20}
      - {series: 'barostat_signal_state{instance="a",signal="cni",state="unknown"}', values: 1x20}
      - {series: 'barostat_taints_permitted{instance="a"}', values: 0x20}
      - {series: 'barostat_api_reachable{instance="a"}', values: 0x20}
      - {series: 'barostat_cni_addresses_used{instance="a"}', values: 253x20}
      - {series: 'barostat_cni_addresses_capacity{instance="a"}', values: 253x20}
      - {series: 'barostat_settings_refused{instance="a"}', values: 1x20}
      - {series: 'barostat_threshold_on_trial{instance="a",signal="memory.available"}', values: 1x20}
      - {series: 'barostat_signal_state{instance="a",signal="memory.available",state="low"}', values: 1x20}
      - {series: 'barostat_mode{instance="b",mode="observe"}', values: 1x20}
      - {series: 'barostat_taints_permitted{instance="b"}', values: 1x20}
      - {series: 'barostat_api_reachable{instance="b"}', values: 1x20}
      - {series: 'barostat_taint_wanted{instance="b",key="k"}', values: 1x20}
      - {series: 'barostat_taint_applied{instance="b",key="k"}', values: 0x20}
      - {series: 'barostat_mode{job="barostat",instance="c",mode="observe"}', values: 1 stale}
      - {series: 'up{job="barostat",instance="c"}', values: 1 0x20}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="BarostatPressureObserved",instance="a",severity="info"}', value: 1}]

  - name: a named leak warns, and growth that is no leak, or a shortage that has come, does not
    interval: 1m
    input_series:
      - {series: 'barostat_time_to_threshold_seconds{instance="a",signal="memory.available"}', values: 32400x5}
      - {series: 'barostat_leaks{instance="a",signal="memory.available"}', values: 0 0 1x3}
      - {series: 'barostat_time_to_threshold_seconds{instance="a",signal="pid.available"}', values: 600x5}
      - {series: 'barostat_leaks{instance="a",signal="pid.available"}', values: 0x5}
      - {series: 'barostat_time_to_threshold_seconds{instance="b",signal="memory.available"}', values: 0x5}
      - {series: 'barostat_leaks{instance="b",signal="memory.available"}', values: 1x5}
      - {series: 'barostat_time_to_threshold_seconds{instance="c",signal="nodefs.available"}', values: 60x5}
      - {series: 'barostat_leaks{instance="c",signal="nodefs.available"}', values: 0 0 1x3}
      - {series: 'barostat_mode{instance="c",mode="observe"}', values: 1x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: BarostatShortageComing
        exp_alerts:
          - exp_labels: {instance: a, signal: memory.available, severity: warning}
            exp_annotations:
              summary: a reaches its threshold of memory.available in 9h 0m 0s.
              description: &see_top "`barostat top` on the node names the leak."
          - exp_labels: {instance: c, signal: nodefs.available, severity: info}
            exp_annotations:
              summary: c reaches its threshold of nodefs.available in 1m 0s.
              description: *see_top
    promql_expr_test:
      - {eval_time: 1m, expr: *firing}

  - name: five victims in half an hour page, and four that were killed and evicted do not
    interval: 1m
    input_series:
      - {series: 'barostat_evictions_total{instance="a",method="evict",qos="BestEffort",resource="memory"}', values: 0x35 1 2 3x40}
      - {series: 'barostat_evictions_total{instance="a",method="evict",qos="Burstable",resource="pids"}', values: 0x40 1 2x40}
      - {series: 'barostat_evictions_total{instance="b",method="evict",resource="memory"}', values: 0x30 1 2 3 4x40}
      - {series: 'barostat_evictions_total{instance="b",method="kill",resource="memory"}', values: 0x30 1 2 3 4x40}
      - {series: 'barostat_host_kills_total{instance="c",resource="memory"}', values: 0x29 1 2 3 4 5x40}
      - {series: 'barostat_evictions_total{instance="restarted",method="evict",resource="memory"}', values: 17x40 0x40}
    promql_expr_test:
      - eval_time: 55m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarostatEvictionLoop",instance="a",severity="critical"}', value: 1}
          - {labels: '{alertname="BarostatEvictionLoop",instance="c",severity="critical"}', value: 1}
      - {eval_time: 70m, expr: *firing}

  - name: what a lower mode withheld is told for an hour, each time, and from before the first scrape too
    interval: 1m
    input_series:
      - {series: 'barostat_withheld_actions_total{instance="a",method="evict",resource="memory"}', values: 0x4 1x95 2x10}
      - {series: 'barostat_withheld_actions_total{instance="b",method="evict",resource="memory"}', values: 3x110}
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - &would {labels: '{alertname="BarostatWouldHaveEvicted",instance="a",severity="info"}', value: 1}
          - {labels: '{alertname="BarostatWouldHaveEvicted",instance="b",severity="info"}', value: 1}
      - {eval_time: 70m, expr: *firing}
      - {eval_time: 105m, expr: *firing, exp_samples: [*would]}

  - name: trouble at a pod's own limit is a ticket, and only information in observe mode
    interval: 1m
    input_series:
      - {series: 'barostat_pods_at_limit{instance="a",state="nearing"}', values: 0 1x9 0x20}
      - {series: 'barostat_pods_at_limit{instance="a",state="thrashing"}', values: 0 1x9 0x20}
      - {series: 'barostat_oom_kills_total{instance="a",scope="limit"}', values: 7 7 8x30}
      - {series: 'barostat_oom_kills_total{instance="a",scope="node"}', values: 2x30}
      - {series: 'barostat_pods_at_limit{instance="b",state="nearing"}', values: 0 1x9 0x20}
      - {series: 'barostat_pods_at_limit{instance="b",state="thrashing"}', values: 0 1x9 0x20}
      - {series: 'barostat_oom_kills_total{instance="b",scope="pods"}', values: 0 0 1x30}
      - {series: 'barostat_mode{instance="b",mode="observe"}', values: 1x30}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - &nearing_a {labels: '{alertname="BarostatPodNearingLimit",instance="a",severity="warning"}', value: 1}
          - &nearing_b {labels: '{alertname="BarostatPodNearingLimit",instance="b",severity="info"}', value: 1}
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - *nearing_a
          - *nearing_b
          - {labels: '{alertname="BarostatPodThrashing",instance="a",severity="warning"}', value: 1}
          - {labels: '{alertname="BarostatPodThrashing",instance="b",severity="info"}', value: 1}
          - {labels: '{alertname="BarostatOOMKill",instance="a",severity="warning"}', value: 1}
          - {labels: '{alertname="BarostatOOMKill",instance="b",severity="info"}', value: 1}
      - {eval_time: 20m, expr: *firing}

  - name: a finding that lasts is a ticket even if it flaps, and a short one is not
    interval: 1m
    input_series:
      - {series: 'barostat_resource_short{instance="a",resource="io"}', values: 0x4 1 1 1 0 1 1 1 0 1 1 1 1 0x20}
      - {series: 'barostat_resource_short{instance="a",resource="conntrack"}', values: 0x9 1 1 1 0x20}
      - {series: 'barostat_resource_short{instance="b",resource="tasks"}', values: 1x16 0x20}
      - {series: 'barostat_mode{instance="b",mode="observe"}', values: 1x40}
    promql_expr_test:
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BarostatResourceShort",instance="a",severity="warning"}', value: 1}
          - {labels: '{alertname="BarostatResourceShort",instance="b",severity="info"}', value: 1}
      - {eval_time: 25m, expr: *firing}
