groups:
  - name: traintrace
    rules:
      - alert: TraintraceNoLeader
        expr: absent(traintrace_leader{job="traintrace"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No traintrace replica leads, so TrainJobs are neither launched nor traced.
      - alert: TraintraceNotReady
        expr: traintrace_ready{job="traintrace"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot keep its watches on the API server. Its log says why."
      - alert: TraintraceReconcileErrors
        expr: sum by (namespace, reason) (rate(traintrace_reconcile_errors_total{job="traintrace"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Reconciles keep failing with {{ $labels.reason }}. `kubectl traintrace list -A` shows the jobs."
      - alert: TraintraceJobsStuck
        expr: max by (namespace) (traintrace_jobs_stuck{job="traintrace"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} TrainJobs have pods that cannot start. `kubectl traintrace list -A` gives the causes."
      # These three have the job's namespace, so it is the target that ties them to this release.
      - alert: TraintraceJobNeedsAttention
        expr: >-
          max by (namespace, trainjob, cause) (
          traintrace_job_needs_attention{state!~"Failed|Complete",cause!~"Straggler|SlowData"}
          and on (instance) traintrace_ready{job="traintrace"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "TrainJob {{ $labels.namespace }}/{{ $labels.trainjob }} needs attention: {{ $labels.cause }}."
          description: "Run: kubectl traintrace explain {{ $labels.trainjob }} -n {{ $labels.namespace }}"
      - alert: TraintraceJobSlow
        expr: >-
          max by (namespace, trainjob, cause) (
          traintrace_job_needs_attention{cause=~"Straggler|SlowData"}
          and on (instance) traintrace_ready{job="traintrace"})
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "TrainJob {{ $labels.namespace }}/{{ $labels.trainjob }} is slowed down: {{ $labels.cause }}."
          description: "Run: kubectl traintrace explain {{ $labels.trainjob }} -n {{ $labels.namespace }}"
      - alert: TraintraceJobFailed
        expr: >-
          max by (namespace, trainjob, cause) (
          traintrace_job_needs_attention{state=~"Failed|Complete"}
          and on (instance) traintrace_ready{job="traintrace"})
        labels: {severity: info}
        annotations:
          summary: "TrainJob {{ $labels.namespace }}/{{ $labels.trainjob }} ended badly: {{ $labels.cause }}."
          description: "Run: kubectl traintrace explain {{ $labels.trainjob }} -n {{ $labels.namespace }}"
      - alert: TraintraceJobsNotNamed
        expr: max by (namespace) (traintrace_jobs_needing_attention_omitted{job="traintrace"}) > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} more TrainJobs need attention than alerts can name. `kubectl traintrace ui -A` lists them all."
      - alert: TraintraceExportFailing
        expr: sum by (namespace) (rate(traintrace_export_failures_total{job="traintrace"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Spans do not reach the collector. Jobs run on; `kubectl traintrace doctor` names the cause.
      - alert: TraintraceSpansDropped
        expr: sum by (namespace) (increase(traintrace_spans_dropped_total{job="traintrace",reason="backlog"}[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: Reconcile spans, or those of deleted pods and jobs, were dropped while the collector was behind.
      - alert: TraintraceSpansRejected
        expr: sum by (namespace) (increase(traintrace_spans_dropped_total{job="traintrace",reason="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The collector rejected spans, so some traces are incomplete. `kubectl traintrace doctor` gives its reason.
