# Sample data for the golden files and doctor --live.
site: sample
database: sample.db
public_url: https://countersign.example.com
responder_url: https://responder.example.com/respond
slack: {mode: http, channel: C0OPS, api_url: "http://127.0.0.1:1/"}
groups:
  admins: [U0ADMIN]
  ops: [U0REQUESTER, U0ADMIN]
  leads: [U0LEAD, U0LEAD2, U0LEAD3]
screening: {group: ops}
operations:
  wipe:
    title: Delete accounts
    risk: critical
    requesters: ops
    approvers: leads
    approvals: 2
    delay: 10m
    params:
      account: {pattern: '[0-9]{1,12}'}
    run: {command: [/bin/true, '{account}']}
  access:
    title: Grant production access
    risk: high
    requesters: ops
    approvers: leads
    approvals: 1
    params:
      role: {choices: [reader, writer]}
    run: {command: [/bin/true, '{role}']}
    revert: {command: [/bin/true, '{role}'], after: 1h}
