# For "promtool test rules". In each case one queue or server is in trouble and
# one is not, and two processes report on them.
rule_files: [../alerts.yml]
evaluation_interval: 1m
tests:
  - name: a rising retry rate
    interval: 1m
    input_series:
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="bad",outcome="succeeded"}', values: 0+500x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="b",queue="bad",outcome="succeeded"}', values: 0+500x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="bad",outcome="retried"}', values: 0+60x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="b",queue="bad",outcome="retried"}', values: 0+60x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="good",outcome="succeeded"}', values: 0+600x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="good",outcome="retried"}', values: 0+60x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="quiet",outcome="retried"}', values: 0+1x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="ReboundRetryRateRising",alertstate="firing",severity="warning",job="j",queue="bad"}', value: 1}

  - name: a growing dead-letter queue
    interval: 1m
    input_series:
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="bad",outcome="dead"}', values: 0x15 1x15}
      - {series: 'rebound_queue_tasks{job="j",instance="a",queue="bad",state="dead"}', values: 0x15 1x15}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="steady",outcome="dead"}', values: 9x30}
      - {series: 'rebound_queue_tasks{job="j",instance="a",queue="steady",state="dead"}', values: 9x30}
      - {series: 'rebound_queue_outcomes_total{job="j",instance="a",queue="replayed",outcome="dead"}', values: 0x15 1x15}
      - {series: 'rebound_queue_tasks{job="j",instance="a",queue="replayed",state="dead"}', values: 0x15 1 0x14}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="ReboundDeadLettersGrowing",alertstate="firing",severity="warning",job="j",queue="bad"}', value: 1}

  - name: an old backlog
    interval: 1m
    input_series:
      - {series: 'rebound_queue_oldest_ready_seconds{job="j",instance="a",queue="bad"}', values: 0+60x30}
      - {series: 'rebound_queue_oldest_ready_seconds{job="j",instance="b",queue="bad"}', values: 0+60x30}
      - {series: 'rebound_queue_oldest_ready_seconds{job="j",instance="a",queue="good"}', values: 30x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="ReboundBacklogOld",alertstate="firing",severity="warning",job="j",queue="bad"}', value: 1}

  - name: Redis near its memory limit
    interval: 1m
    input_series:
      - {series: 'rebound_redis_memory_used_bytes{job="j",instance="a",server="bad"}', values: 90x30}
      - {series: 'rebound_redis_memory_limit_bytes{job="j",instance="a",server="bad"}', values: 100x30}
      - {series: 'rebound_redis_memory_used_bytes{job="j",instance="a",server="good"}', values: 50x30}
      - {series: 'rebound_redis_memory_limit_bytes{job="j",instance="a",server="good"}', values: 100x30}
      - {series: 'rebound_redis_memory_used_bytes{job="j",instance="a",server="unlimited"}', values: 900x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="ReboundRedisMemoryHigh",alertstate="firing",severity="critical",job="j",server="bad"}', value: 1}

  - name: Redis out of reach
    interval: 1m
    input_series:
      - {series: 'rebound_redis_up{job="bad",instance="a"}', values: 0x30}
      - {series: 'rebound_redis_up{job="good",instance="a"}', values: 0x30}
      - {series: 'rebound_redis_up{job="good",instance="b"}', values: 1x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {labels: 'ALERTS{alertname="ReboundRedisUnreachable",alertstate="firing",severity="critical",job="bad"}', value: 1}
