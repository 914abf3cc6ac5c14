# Example alerts. docs/monitoring.md describes the metrics.
# With several installations, add the label that tells them apart.
groups:
  - name: countersign
    rules:
      - alert: CountersignDown
        expr: absent(countersign_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server is ready, so nothing can be asked for, approved or reverted.
          action: Look for "not ready" or "cannot serve" in the log, and run countersign doctor.

      - alert: CountersignReplicaNotReady
        expr: countersign_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost Slack, its token or the database."
          action: Look for "not ready" in its log.

      - alert: CountersignOutboxStuck
        expr: max(countersign_outbox_oldest_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Messages are not reaching Slack, so cards may be out of date.
          action: Run countersign doctor. The bot may have left the channel.

      - alert: CountersignMessagesAbandoned
        expr: sum(increase(countersign_outbox_abandoned_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Slack refused messages permanently, so somebody may have missed an alarm or an outcome.
          action: Look for "giving up" in the log, and run countersign doctor.

      - alert: CountersignOutcomeUncertain
        expr: sum by (event) (increase(countersign_audit_events_total{event=~"request.unknown|revert.failed"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.event }}: a run may be half done, or a grant still in force."
          action: An admin finds out what happened, and types /countersign settle ID.

      - alert: CountersignEmergency
        expr: sum by (event) (increase(countersign_audit_events_total{event=~"freeze.started|person.suspended|person.locked"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.event }}: a Slack account may have been stolen."
          action: Read countersign audit list, and reach the person outside Slack.

      - alert: CountersignWrongCodes
        expr: sum(increase(countersign_audit_events_total{event="answer.wrong"}[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: Many codes are wrong. Somebody is guessing, or a clock is off.
          action: Read countersign audit list, and run countersign doctor.

      - alert: CountersignDeliveriesFailing
        expr: sum by (cause) (increase(countersign_delivery_failures_total{cause=~"busy|fault|panic"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Commands or clicks were not handled ({{ $labels.cause }})."
          action: Read the log at level ERROR. For busy, add a replica.

      - alert: CountersignBadSignatures
        expr: sum(increase(countersign_delivery_failures_total{cause="bad_signature"}[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Posts to /slack/events have bad signatures.
          action: Look for "bad signatures" in the log, which gives the likely cause.

      - alert: CountersignSlowAcknowledgements
        expr: histogram_quantile(0.95, sum by (le) (rate(countersign_ack_seconds_bucket[15m]))) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Acknowledgements are close to Slack's limit of 3 seconds.
          action: Check the delay to the database and to Slack.

      - alert: CountersignSlackCallsFailing
        expr: sum(rate(countersign_slack_errors_total[10m])) / sum(rate(countersign_slack_calls_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the calls to Slack fail.
          action: See which error grows in countersign_slack_errors_total, and check the proxy and Slack's status.

      - alert: CountersignSlackRefuses
        expr: sum by (error) (increase(countersign_slack_errors_total{error=~"not_in_channel|is_archived|messages_tab_disabled|app_access_restricted|restricted_action|not_enabled|plan_upgrade_required"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Slack answers {{ $labels.error }}, which retrying does not cure."
          action: Look for "Slack refused a call" in the log, and run countersign doctor.

      - alert: CountersignCommitsLost
        expr: max(countersign_commits_lost) > 0
        labels: {severity: critical}
        annotations:
          summary: The database has lost commits, so nothing starts.
          action: Repeat the stops that were lost, and run countersign admin void. See docs/recovery.md.

      - alert: CountersignReviewOverdue
        expr: max(countersign_reviews_overdue) > 0
        labels: {severity: warning}
        annotations:
          summary: A use of break glass has not been reviewed in time.
          action: Run countersign doctor, which names the request and its reviewers.
