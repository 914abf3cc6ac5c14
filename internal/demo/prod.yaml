# The operations that the demo's executor runs. The server and the executor both include this file.
operations:
  signed_deletion:
    executor: prod
    title: Delete an account, on signatures alone
    risk: critical
    requesters: ops
    approvals: {supervisors: 1}
    params:
      account_id: {label: Account id, pattern: '[0-9]{1,12}'}
    preview:
      command: [$SAMPLE, describe, '{account_id}']
    run:
      command: [$SAMPLE, delete, '{account_id}']
