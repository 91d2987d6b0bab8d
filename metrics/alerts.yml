# Prometheus alert rules for Rebound. Every process that exports a queue's
# metrics reports the same figures, so each rule takes the max over them. If one
# Prometheus watches several Redis deployments, give each a job of its own.
groups:
  - name: rebound
    rules:
      - alert: ReboundRetryRateRising
        expr: |
          max by (job, queue) (rate(rebound_queue_outcomes_total{outcome="retried"}[5m]))
            > 0.1 * sum by (job, queue) (max by (job, queue, outcome) (rate(rebound_queue_outcomes_total[5m])))
          and
          max by (job, queue) (rate(rebound_queue_outcomes_total{outcome="retried"}[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over a tenth of the attempts in queue {{ $labels.queue }} end in a retry.
          description: Something that its handlers depend on is failing. The workers log each retry with its error.

      - alert: ReboundDeadLettersGrowing
        expr: |
          max by (job, queue) (increase(rebound_queue_outcomes_total{outcome="dead"}[15m])) > 0
          and
          max by (job, queue) (rebound_queue_tasks{state="dead"}) > 0
        labels:
          severity: warning
        annotations:
          summary: Tasks in queue {{ $labels.queue }} have gone dead in the last 15 minutes.
          description: Run "dlq summary" to see the causes.

      - alert: ReboundBacklogOld
        expr: max by (job, queue) (rebound_queue_oldest_ready_seconds) > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A task in queue {{ $labels.queue }} has been ready for over 10 minutes.
          description: The queue has too few workers, or none. Run "rebound doctor".

      - alert: ReboundBreakerOpen
        expr: max by (job, queue) (rebound_breaker_waiting_tasks) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Circuit breakers have held tasks of queue {{ $labels.queue }} for 10 minutes.
          description: A service that its handlers call is down. Run "rebound stats" to see the kind, key and error.

      - alert: ReboundRedisMemoryHigh
        expr: max by (job, server) (rebound_redis_memory_used_bytes / rebound_redis_memory_limit_bytes) > 0.85
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Redis at {{ $labels.server }} has used over 85% of its maxmemory.
          description: Once it is full it refuses new tasks. Add workers or memory, or export and purge dead tasks.

      - alert: ReboundRedisUnreachable
        expr: max by (job) (rebound_redis_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No process of job {{ $labels.job }} can read its queues from Redis.
          description: The other Rebound alerts are blind until one can.
