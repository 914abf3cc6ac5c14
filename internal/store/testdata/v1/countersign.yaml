# Sample data, with made-up ids: the configuration under which countersign.db
# was made, at schema 1. Neither file may change: they stand for an installation
# that is upgraded. The master key is 01 and 31 zero bytes.
site: sample
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS}
groups: {admins: [U0ADMIN, U0APPROVE], ops: [U0REQUEST, U0GUESSER], supervisors: [U0APPROVE, U0ADMIN]}
screening: {group: ops}
limits: {user_requests_per_minute: 100}
operations:
  delete:
    title: Delete an account
    risk: critical
    requesters: ops
    approvers: supervisors
    approvals: 2
    delay: 10m
    params: {ids: {pattern: '[0-9]+', list: 5}}
    preview: {command: [echo, affects, '{ids}']}
    run: {command: [echo, deleted, '{ids}']}
  grant:
    title: Grant a role
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 1h
    run: {command: [echo, granted]}
    revert: {after: 1h, command: [echo, reverted]}
  deploy: {title: Deploy, approvers: supervisors, approvals: 1, run: {caller: true}}
