# Sample data: one operation for each kind of rule, with made-up ids.
site: sample
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS}
groups:
  admins: [UADA, UABE]
  ops: [URAE, UADA, SOPS]
  supervisors: [USAM, UADA, SLEADS]
screening: {group: ops}
limits: {user_requests_per_minute: 1000, requests_per_minute: 1000}
operations:
  delete:
    title: Delete an account
    requesters: ops
    approvers: supervisors
    approvals: 1
    cooldown: 1h
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  solo:
    title: Needs no approver
    requesters: ops
    approvers: supervisors
    approvals: 0
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  pair:
    title: Needs two approvers
    requesters: ops
    approvers: supervisors
    approvals: 2
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  previewed:
    title: Has a preview
    requesters: ops
    approvers: supervisors
    approvals: 1
    params: {id: {pattern: '.+'}}
    preview: {command: [/bin/sh, step.sh, preview, '{id}'], timeout: 1m}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  delayed:
    title: Has a veto window
    requesters: ops
    approvers: supervisors
    approvals: 1
    delay: 10m
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  grant:
    title: Is reverted once
    requesters: ops
    approvers: supervisors
    approvals: 1
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
    revert: {after: 2h, command: [/bin/sh, step.sh, revert, '{id}']}
  lend:
    title: Is reverted until that works
    requesters: ops
    approvers: supervisors
    approvals: 1
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
    revert: {after: 2h, command: [/bin/sh, step.sh, revert, '{id}'], idempotent: true}
  deploy:
    title: Runs in a pipeline
    approvers: supervisors
    approvals: 1
    params: {id: {pattern: '.+'}}
    run: {caller: true}
    revert: {after: 2h, command: [/bin/sh, step.sh, revert, '{id}']}
