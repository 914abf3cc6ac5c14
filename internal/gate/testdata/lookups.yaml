# Sample data: groups from commands and from other groups, with made-up ids.
site: sample
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS}
groups:
  admins: [UADA, UABE]
  ops: [URAE]
  owners: [{command: [/bin/sh, step.sh, owners, '{id}']}]
  manager: [{command: [/bin/sh, step.sh, manager, '{request.requester}']}]
  deputies: [UBYSTANDER]
  finance: [USAM, {group: deputies, call_after: 15m}]
  security: [USAM]
  reviewers: [URAE, {group: deputies, call_after: 15m}]
schedules:
  afternoons: {zone: America/Los_Angeles, from: '14:00', to: '16:00'}
operations:
  grant:
    title: Is approved by its owners
    requesters: ops
    approvals: {owners: 1}
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
    revert: {after: 2h, command: [/bin/sh, step.sh, revert, '{id}']}
  urgent:
    title: Allows break glass
    requesters: ops
    approvals: {owners: 2}
    params: {id: {pattern: '.+'}}
    break_glass: {requesters: ops, reviewers: reviewers, review_within: 24h}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  refund:
    title: Has two seats that one person could fill
    requesters: ops
    approvals: {finance: 1, security: 1}
    params: {id: {pattern: '.+'}}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
  restart:
    title: Has other approvers in the afternoon
    requesters: ops
    expires: 8h
    params: {id: {pattern: '.+'}}
    rules:
      - {during: afternoons, approvals: {manager: 1}}
      - approvals: {owners: 1}
    run: {command: [/bin/sh, step.sh, run, '{id}']}
