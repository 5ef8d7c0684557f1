# The thresholds match Earmark's built-in alerts. docs/operations.md describes the response to each.
groups:
  - name: earmark
    rules:
      - alert: EarmarkDown
        expr: up{job="earmark"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: The web server or the database is unreachable }

      - alert: EarmarkBlockingRatio
        expr: earmark_blocking_ratio > 0.7
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Share of stock value held in carts" }

      - alert: EarmarkProductBlockingRatio
        expr: earmark_product_blocking_ratio > 0.7
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Share of a product's stock held in carts" }

      - alert: EarmarkCheckoutExpiredRatio
        expr: >
          earmark_checkout_expired_ratio > 0.01
          and ignoring (measure) earmark_observations{measure="checkout_expired_ratio"} >= 20
        labels: { severity: warning }
        annotations: { summary: "Share of checkouts that failed on an expired hold" }

      - alert: EarmarkHoldExtensionRatio
        expr: >
          earmark_hold_extension_ratio > 0.5
          and ignoring (measure) earmark_observations{measure="hold_extension_ratio"} >= 20
        labels: { severity: warning }
        annotations: { summary: "Share of holds extended more than once" }

      - alert: EarmarkPartialHoldRatio
        expr: >
          earmark_partial_hold_ratio > 0.2
          and ignoring (measure) earmark_observations{measure="partial_hold_ratio"} >= 20
        labels: { severity: warning }
        annotations: { summary: "Share of requests that were partially held" }

      - alert: EarmarkVipShortageRatio
        expr: >
          earmark_vip_shortage_ratio > 0.05
          and ignoring (measure) earmark_observations{measure="vip_shortage_ratio"} >= 20
        labels: { severity: warning }
        annotations: { summary: "Share of VIP requests with a shortage" }

      - alert: EarmarkRegularCutRatio
        expr: >
          earmark_regular_cut_ratio > 0.1
          and ignoring (measure) earmark_observations{measure="regular_cut_ratio"} >= 20
        labels: { severity: warning }
        annotations: { summary: "Share of regular requests reduced by a VIP minimum" }

      - alert: EarmarkOldestOrderSeconds
        expr: earmark_oldest_order_seconds > 120
        labels: { severity: critical }
        annotations: { summary: "Age of the oldest order waiting for a worker" }

      - alert: EarmarkOverdueLocks
        expr: earmark_overdue_locks > 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Hard locks past their deadline" }

      - alert: EarmarkBeatAgeSeconds
        expr: earmark_beat_age_seconds > 60
        labels: { severity: critical }
        annotations: { summary: "Time since a worker last ran beat's heartbeat task" }

      - alert: EarmarkQueueDepth
        expr: earmark_queue_depth > 1000
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Number of queued messages" }

      - alert: EarmarkQueueLagSeconds
        expr: earmark_queue_lag_seconds > 60
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Time that a task waits in its queue" }

      - alert: EarmarkFeedLagSeconds
        expr: earmark_feed_lag_seconds > 60
        labels: { severity: critical }
        annotations: { summary: "Age of the oldest event that the feed holds back" }

      - alert: EarmarkDeliveryBacklog
        expr: earmark_delivery_backlog > 1000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Number of webhook messages or e-mails to be sent" }

      - alert: EarmarkDeliveryLagSeconds
        expr: earmark_delivery_lag_seconds > 60
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "Time that a webhook message or an e-mail is overdue" }
