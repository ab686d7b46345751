# Prometheus alert rules. Scrape /metrics of every API and every worker, as the job "stepwell".
groups:
  - name: stepwell
    rules:
      - alert: StepwellDown
        expr: absent(up{job="stepwell"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No Stepwell process answers"
          description: "Starts are refused, and nothing runs."
      - alert: StepwellLacksAService
        expr: min by (service) (stepwell_service_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A process cannot reach {{ $labels.service }}"
          description: "Run stepwell doctor."
      - alert: StepwellWorkIsNotStarting
        expr: max by (kind) (stepwell_oldest_due_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A {{ $labels.kind }} has been due for {{ $value | humanizeDuration }}"
          description: "No worker takes this sort of work, or too few do."
      - alert: StepwellIncidentIsOpen
        expr: max by (cause) (stepwell_open_incidents) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Open incidents with the cause {{ $labels.cause }}: {{ $value }}"
          description: "See stepwell get incidents --open."
      - alert: StepwellRepairIsFailing
        expr: time() - max by (repair) (stepwell_repair_last_success_timestamp_seconds) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The repair {{ $labels.repair }} last succeeded {{ $value | humanizeDuration }} ago"
          description: "See that a worker takes runs, and read its log."
      - alert: StepwellQueueIsSlow
        expr: histogram_quantile(0.95, sum by (kind, le) (rate(stepwell_queue_wait_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Each {{ $labels.kind }} waits long for a worker"
          description: "Add workers, or raise STEPWELL_SANDBOX_SLOTS for jobs."
      - alert: StepwellManyFailures
        expr: >-
          sum by (kind) (rate(stepwell_executions_total{status=~"ERROR|EXPIRED"}[15m]))
          / sum by (kind) (rate(stepwell_executions_total[15m])) > 0.2
          and sum by (kind) (increase(stepwell_executions_total[15m])) >= 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of executions of kind {{ $labels.kind }} fail"
          description: "The console's overview names them."
      - alert: StepwellBucketIsStuck
        expr: max(stepwell_oldest_bucket_waiter_seconds) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Work has waited {{ $value | humanizeDuration }} for a slot"
          description: "The console's overview shows the fullest buckets."
      - alert: StepwellWebhooksAreFailing
        expr: >-
          sum(rate(stepwell_delivery_attempts_total{outcome="failed"}[15m]))
          / sum(rate(stepwell_delivery_attempts_total[15m])) > 0.5
          and sum(increase(stepwell_delivery_attempts_total[15m])) >= 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most tries at outbound webhooks fail"
          description: "They are tried again. See stepwell get webhooks."
      - alert: StepwellApiErrors
        expr: >-
          sum(rate(stepwell_http_requests_total{status=~"5.."}[5m]))
          / sum(rate(stepwell_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of requests get a 5xx"
          description: "See the API's log."
      - alert: StepwellHistoryGrowsUnchecked
        expr: >-
          max(stepwell_history_daily_growth_bytes) > 100 * 1024 * 1024
          and max(stepwell_history_retention_days) == 0
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "History grows by {{ $value | humanize1024 }}B a day, and no retention is set"
          description: "Set retention.historyDays in the instance policy."
