# Countersign's configuration. docs/configuration.md describes every setting.
# Replace each id that has REPLACEME in it, then run: countersign config check
#
# Secrets never go in this file. They come from the environment, each also as
# NAME_FILE: SLACK_BOT_TOKEN, SLACK_APP_TOKEN (socket mode),
# SLACK_SIGNING_SECRET (http mode) and COUNTERSIGN_MASTER_KEY.
# Relative paths start from this file's folder.

site: my-company-prod     # shown in every challenge, so that people know what is asking
database: countersign.db  # or postgres://countersign@db.example.com/countersign
listen: 127.0.0.1:8080
# metrics_listen: 127.0.0.1:9090

# Where people's phones reach this server. With it, an approver taps Review in
# Slack and Approve on a page. Without it people answer with "countersign respond".
# Choose the address once. Browsers keep device keys per origin, so anything
# else served from that host name can use the keys, and moving the page strands them.
# public_url: https://countersign.example.com

# The page can instead be on a static host, as the output of "countersign
# respond --page". Signed operations need that.
# responder_url: https://keys.example.com/

slack:
  mode: socket         # needs no public address; with http, Slack posts to /slack/events
  channel: CREPLACEME  # where requests are approved; invite the bot to it
  # notices: C0123456789  # another for enrolments, locks and other housekeeping

# Slack user ids (U…, from "Copy member ID" in a profile) or user group ids (S…).
groups:
  admins: [UREPLACEME1, UREPLACEME2]  # user ids only; two, so that each can unlock the other
  ops: [UREPLACEME3]
  supervisors: [UREPLACEME1, UREPLACEME2]

# screening: {group: ops}  # who may see and change the inbox

# The defaults:
# verification: {challenge_ttl: 5m, midnight_grace: 5m, max_attempts: 3, window: 5m, lockout: 15m}
# limits: {user_requests_per_minute: 5, requests_per_minute: 100}

# A command is a list and runs without a shell; '{name}' is a parameter's value.
operations:
  rehearsal:  # try it with: /countersign rehearsal
    title: Rehearse a request, changing nothing
    risk: low
    requesters: admins
    approvals: {admins: 1}
    run:
      command: [echo, 'Rehearsed {request.id}; nothing was changed.']

# Six samples follow; docs/operations.md has more. To use one, remove the first #
# of its lines, and point it at a program of your own.

#  account_deletion:
#    title: Delete an account
#    risk: critical
#    requesters: ops
#    approvals: {supervisors: 1}  # besides the requester, who can never approve
#    expires: 1h   # time to collect approvals
#    cooldown: 1h  # per requester, after any run that did not plainly fail
#    # delay: 10m  # a last chance to stop an approved request
#    params:
#      account_id: {label: Account id, pattern: '[0-9]{1,12}', hint: Up to 12 digits}  # add list: 20 for batches
#    # preview:    # read-only; what it prints is shown to approvers
#    #   command: [./describe-account, '{account_id}']
#    run:
#      command: [./delete-account, '{account_id}']
#      timeout: 1m
#      # env: [ACCOUNTS_DATABASE_URL, HOME: /var/lib/ops]  # a command gets only PATH and these

#  role_escalation:
#    title: Raise someone's role
#    risk: critical
#    requesters: ops
#    approvals: {supervisors: 1}
#    exclude: [person]  # nobody approves their own role
#    cooldown: 30m
#    params:
#      person: {label: Person, user: true}
#      role: {label: Role, choices: [admin, super_admin]}
#    run:
#      command: [./grant-role, '{person}', '{role}']
#    # revert:  # makes the grant temporary
#    #   after: 8h
#    #   command: [./revoke-role, '{person}', '{role}']

#  bulk_data_export:
#    title: Export data in bulk
#    risk: high
#    requesters: ops
#    approvals: 0  # the requester's code is enough
#    cooldown: 15m
#    params:
#      dataset: {label: Data set, choices: [customers, orders, payments]}
#    run:
#      command: [./export-data, '--dataset={dataset}']
#      timeout: 30m

#  firewall_rule_change:
#    title: Change a firewall rule
#    risk: critical
#    requesters: ops
#    approvals: {supervisors: 1}
#    cooldown: 10m
#    params:
#      action: {label: Action, choices: [allow, deny]}
#      source: {label: Source network, pattern: '([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}', hint: Such as 10.0.0.0/8}
#      port: {label: Port, min: 1, max: 65535}
#    run:
#      command: [./change-firewall, '{action}', '{source}', '{port}']

#  certificate_rotation:
#    title: Rotate a TLS certificate
#    risk: high
#    requesters: ops
#    approvals: 0
#    cooldown: 5m
#    params:
#      host: {label: Host name, pattern: '[a-z0-9][a-z0-9.-]{0,252}', hint: Such as www.example.com}
#    run:
#      command: [./rotate-certificate, '{host}']
#      # Or, in place of the command, a POST signed with COUNTERSIGN_WEBHOOK_SECRET:
#      # webhook: https://pki.example.com/rotate

#  payment_threshold_override:
#    title: Raise a payment limit for a day
#    risk: high
#    requesters: ops
#    approvals: {supervisors: 1}
#    cooldown: 2h
#    params:
#      account_id: {label: Account id, pattern: '[0-9]{1,12}', hint: Up to 12 digits}
#      limit: {label: New limit in dollars, min: 1, max: 500000}
#    run:
#      command: [./set-payment-limit, '{account_id}', '{limit}']
#    revert:
#      after: 24h
#      command: [./reset-payment-limit, '{account_id}']
#      idempotent: true  # safe to try again if it fails
