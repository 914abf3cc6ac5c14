# Sample data: every setting, with made-up ids.
site: acme-prod
database: data/countersign.db
listen: 127.0.0.1:8443
metrics_listen: 127.0.0.1:9090
responder_url: https://countersign.example.com/respond
slack:
  mode: http
  channel: C0APPROVALS
  api_url: http://127.0.0.1:9000/api
groups:
  admins: [U0ADMIN, U0APPROVE]
  ops: [U0REQUEST, S0ONCALL]
  supervisors:
    - U0APPROVE
    - W0SECOND
  nobody: []
screening: {group: ops}
verification: {challenge_ttl: 2m, midnight_grace: 0, max_attempts: 5, window: 10m, lockout: 1d}
limits: {user_requests_per_minute: 7, requests_per_minute: 10000000}
operations:
  grant:
    title: Grant a rôle
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 2
    expires: 2h
    cooldown: 30m
    delay: 10m
    params:
      person: {user: true, label: Who gets it}
      role: {choices: [admin, no, "010"]}
      accounts: {pattern: '[0-9]{1,12}', list: true}
      limit: {min: 1, max: 500000}
    preview:
      command: [./describe, '{accounts}']
      env: [READ_URL]
    run:
      command: [./grant, '{person}', '--role={role}', '{{"limit": {limit}}}', '{accounts}']
      env: [WRITE_URL]
      timeout: 90s
    revert:
      after: 1d12h
      webhook: https://iam.example.com/revoke
      secret: IAM_SECRET
      idempotent: true
  rotate:
    title: Rotate a certificate
    requesters: ops
    approvals: 0
    idempotent: true
    run: {webhook: "https://pki.example.com/rotate?zone=eu"}
  deploy:
    title: Deploy
    approvers: supervisors
    approvals: 1
    run: {caller: true}
