# Example Prometheus alerts. They expect one job for each grid. Every node reports
# the grid-wide figures, so those are taken from whichever node says the worst.
groups:
  - name: pushgrid
    rules:
      # These two repeat the grid's own verdict, with its cause, nodes and remedy.
      - alert: PushgridCritical
        expr: max by (job, cause, title, nodes, remedy) (pushgrid_problem_keys_ratio{level="critical"})
        for: 30s
        labels: {severity: critical}
        annotations: &verdict
          summary: "{{ $labels.title }}: {{ $value | humanizePercentage }} of keys{{ with $labels.nodes }}, concerning {{ . }}{{ end }}"
          description: "{{ $labels.remedy }}"

      - alert: PushgridWarning
        expr: max by (job, cause, title, nodes, remedy) (pushgrid_problem_keys_ratio{level="warning"})
        for: 5m
        labels: {severity: warning}
        annotations: *verdict

      - alert: PushgridRehashStalled
        expr: >-
          max by (job) (pushgrid_segments_moving) > 0
          and sum by (job) (increase(pushgrid_pushed_bytes_total[5m])) == 0
          and sum by (job) (increase(pushgrid_handovers_total[5m])) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} segments are waiting to move, and none has moved lately"
          description: The live page shows each push.

      - alert: PushgridLogLagging
        expr: pushgrid_log_lag > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} entries behind in the log"
          description: Check its connection to NATS.

      - alert: PushgridNodeNotReady
        expr: pushgrid_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs but is not ready"
          description: It is out of the grid, or still waiting for its copies. pushgrid status says which.

      - alert: PushgridNodeFlapping
        expr: increase(pushgrid_rejoins_total[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps being declared down"
          description: It is starved of CPU, or its link to NATS is failing.

      # A grid that evicts, or has disk stores, is meant to run full: drop this rule there.
      - alert: PushgridMemoryNearlyFull
        expr: pushgrid_memory_used_bytes / pushgrid_memory_limit_bytes > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory"
          description: It may have no room for its share of a failed node's copies.

      # A grid that evicts is meant to run full: drop this rule there.
      - alert: PushgridDiskNearlyFull
        expr: pushgrid_disk_used_bytes / (pushgrid_disk_used_bytes + pushgrid_disk_room_bytes) > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of the disk space that it may"
          description: It may have no room for its share of a failed node's copies.

      - alert: PushgridSecretsUnusable
        expr: pushgrid_secrets_unusable == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use a file of secrets"
          description: Its log says which. It goes on with the earlier contents, but would not start again.

      - alert: PushgridCallsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(pushgrid_call_duration_seconds_bucket[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in a hundred takes over {{ $value | humanizeDuration }}"
          description: If a rehash is running, --rehash-rate slows it in favour of clients.

      - alert: PushgridCallsTimingOut
        expr: sum by (job) (rate(pushgrid_call_errors_total{cause="timeout"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Calls are timing out
          description: Look for a node that does not answer on the live page.
