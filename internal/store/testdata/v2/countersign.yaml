# Sample data, with made-up ids: the configuration under which the second release
# made countersign.db, at schema 2. No file here may change: they stand for an
# installation that is upgraded. The master key is 01 and 31 zero bytes.
site: sample
database: countersign.db
listen: 127.0.0.1:0
public_url: https://countersign.example.com
slack: {mode: http, channel: C0APPROVALS, api_url: 'http://127.0.0.1:36535/api/'}
groups:
  admins: [U0ADMIN, U0ADMIN2]
  ops: [U0REQUESTER, U0NEWCOMER]
  finance: [U0SUPER1, U0ADMIN]
  security: [U0SUPER2]
limits: {user_requests_per_minute: 100}
oidc:
  shop: {issuer: 'http://127.0.0.1:42723', audience: 'https://countersign.example.com', claims: {repository_id: 42}, operations: [deploy], actors: {77: U0ADMIN}}
operations:
  refund:
    title: Refund
    requesters: ops
    approvals: {finance: 1, security: 1}
    params: {amount: {min: 1, max: 5000, decimals: 2}}
    rules:
      - {when: {amount: {max: 50}}, approvals: {finance: 1}}
      - {requester_in: ops, risk: critical}
    break_glass: {requesters: ops, reviewers: security}
    run: {command: [echo, refunded, '{amount}']}
  grant:
    title: Grant a role
    requesters: ops
    approvals: {finance: 1}
    signed: true
    params: {for: {duration: {min: 15m, max: 8h}}}
    run: {command: [echo, granted]}
    revert: {after: '{for}', supersede: true, command: [echo, reverted]}
  deploy: {title: Deploy, requesters: ops, approvals: {finance: 1}, run: {command: [echo, deployed]}}
