# The demo's configuration. Words in capitals after a $ are filled in when it
# starts, and every wait is short enough to sit through.
site: demo
database: countersign.db
public_url: $ORIGIN
slack: {mode: socket, channel: C0APPROVALS, api_url: $SLACK}
groups:
  admins: [U0ADA]
  ops: [U0RHEA, U0ADA, U0NIA]
  supervisors: [U0SAM, U0SOFIA]
  finance: [U0SOFIA]
  security: [U0SAM]
  manager:
    - {command: [$SAMPLE, manager-of, '{request.requester}']}
    - {group: security, call_after: 20s}
screening: {group: ops}
verification: {lockout: 2m}
limits: {user_requests_per_minute: 30}
executors:
  # The demo has one address, so its server also serves the page that people sign on. A real one must not.
  prod: {url: $EXECUTOR, secret: DEMO_EXECUTOR_SECRET, trust_page: true}
include: [prod.yaml]

operations:
  account_deletion:
    title: Delete an account
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 10s
    params:
      account_id: {label: Account id, pattern: '[0-9]{1,12}'}
    preview:
      command: [$SAMPLE, describe, '{account_id}']
    run:
      command: [$SAMPLE, delete, '{account_id}']

  sql_fix:
    title: Fix data with SQL
    risk: critical
    requesters: ops
    approvals: {supervisors: 1}
    params:
      sql: {label: SQL, text: {max: 3000}, hint: 'For SQLite, on accounts (id, name, invoices, daily_limit). It runs in one transaction'}
    preview: {command: [$SAMPLE, preview-sql, --stdin], stdin: '{sql}', show: whole}
    run: {command: [$SAMPLE, run-sql, --stdin], stdin: '{sql}'}

  role_escalation:
    title: Raise someone's role for 20 seconds
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 10s
    params:
      person: {label: Person, user: true}
      role: {label: Role, choices: [admin, super_admin]}
    run:
      command: [$SAMPLE, grant, '{person}', '{role}']
    revert:
      after: 20s
      command: [$SAMPLE, revoke, '{person}']
      idempotent: true

  bulk_data_export:
    title: Export data in bulk
    requesters: ops
    approvals: 0
    cooldown: 10s
    params:
      dataset: {label: Data set, choices: [customers, invoices, limits]}
    run:
      command: [$SAMPLE, export, '{dataset}']

  data_for_a_report:
    title: Export data, if your manager agrees
    requesters: ops
    approvals: {manager: 1}
    params:
      dataset: {label: Data set, choices: [customers, invoices, limits]}
    run:
      command: [$SAMPLE, export, '{dataset}']

  firewall_rule_change:
    title: Change a firewall rule
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 10s
    delay: 20s
    params:
      action: {label: Action, choices: [allow, deny]}
      source: {label: Source network, pattern: '([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}'}
      port: {label: Port, min: 1, max: 65535}
    run:
      command: [$SAMPLE, firewall, '{action}', '{source}', '{port}']

  certificate_rotation:
    title: Rotate a TLS certificate
    requesters: ops
    approvals: 0
    cooldown: 10s
    params:
      host: {label: Host name, choices: [api.example.com, www.example.com]}
    run:
      webhook: $WEBHOOK

  payment_threshold_override:
    title: Raise a payment limit for 5 minutes
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 10s
    params:
      account_id: {label: Account id, pattern: '[0-9]{1,12}'}
      limit: {label: New limit in dollars, min: 1, max: 500000}
    run:
      command: [$SAMPLE, set-limit, '{account_id}', '{limit}']
    revert:
      after: 5m
      command: [$SAMPLE, reset-limit, '{account_id}']
      idempotent: true

  batch_deletion:
    title: Delete several accounts
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 2
    params:
      account_ids: {label: Account ids, pattern: '[0-9]{1,12}', list: 20}
    preview:
      command: [$SAMPLE, describe, '{account_ids}']
    run:
      command: [$SAMPLE, delete, '{account_ids}']

  urgent_write_off:
    title: Write off invoices, urgently
    requesters: ops
    approvers: supervisors
    approvals: 1
    expires: 40s
    params:
      account_id: {label: Account id, pattern: '[0-9]{1,12}'}
    run:
      command: [$SAMPLE, write-off, '{account_id}']

  refund:
    title: Refund a customer
    confirm: link
    requesters: ops
    reason: {pattern: '\bSUP-[0-9]+\b', hint: 'Name the ticket, such as SUP-12'}
    params:
      account_id:
        label: Customer
        pattern: '[0-9]{1,12}'
        hint: Search by name, or type an account id
        search: {command: [$SAMPLE, find, '{query}']}
      amount: {label: Dollars, min: 0.01, max: 50000, decimals: 2}
    rules:
      - when: {amount: {max: 500}}
        approvals: {supervisors: 1}
        risk: low
      - approvals: {finance: 1, security: 1}
    run:
      command: [$SAMPLE, refund, '{account_id}', '{amount}']

  database_access:
    title: Use a database for a while
    requesters: ops
    start_at: '{start}'
    params:
      database: {label: Database, choices: [staging, production], default: staging}
      for: {label: How long, duration: {min: 5s, max: 8h}, default: 1m}
      start: {label: From, time: true, default: now}
    rules:
      - when: {database: [staging]}
        approvals: 0
        risk: low
      - approvals: {supervisors: 1}
    break_glass: {requesters: ops, reviewers: security}
    run:
      command: [$SAMPLE, let-in, '{request.requester}', '{database}']
    revert:
      after: '{for}'
      command: [$SAMPLE, shut-out, '{request.requester}', '{database}']
      supersede: true
      idempotent: true

  deploy:
    title: Deploy a release
    approvers: supervisors
    approvals: 1
    params:
      release: {min: 1, max: 1000000}
    run: {caller: true}
