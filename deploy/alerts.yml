# Example Prometheus alerts. They expect one job for each grid. Every node reports
# the grid-wide figures, so those are taken from whichever node says the worst.
groups:
  - name: pushgrid
    rules:
      - alert: PushgridSegmentsUnavailable
        expr: max by (job) (pushgrid_segments_unavailable) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} segments have no live owner"
          description: Their keys cannot be read or written. Bring an owner back, or declare the segments lost.

      - alert: PushgridLogFaulty
        expr: max by (job) (pushgrid_log_faulty) == 1
        labels: {severity: critical}
        annotations:
          summary: The grid's log was deleted, rewound or forked
          description: Nodes change no membership, and so survive no failure, until the log is reseeded.

      - alert: PushgridWritesRefused
        expr: sum by (job) (rate(pushgrid_refused_full_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Writes are refused because an owner is at its memory limit
          description: Add a node, raise --max-memory or delete keys.

      - alert: PushgridCopiesMissing
        expr: max by (job) (pushgrid_missing_copies) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} copies of segments are missing"
          description: Another failure may lose data. The grid has too few members, or they have no room.

      - alert: PushgridRehashStalled
        expr: >-
          max by (job) (pushgrid_segments_moving) > 0
          and sum by (job) (increase(pushgrid_pushed_bytes_total[5m])) == 0
          and sum by (job) (increase(pushgrid_handovers_total[5m])) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} segments are waiting to move, and none has moved lately"
          description: The live page says which receiver refuses a push, and why.

      - alert: PushgridLogUnreachable
        expr: pushgrid_log_reachable == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "JetStream does not answer {{ $labels.instance }}"
          description: Settled segments keep serving, but a failed node cannot be replaced.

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
          summary: "{{ $labels.instance }} runs but takes no requests"
          description: Its log says what it is waiting for.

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
