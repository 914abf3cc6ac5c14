# Sample data, with made-up ids: the configuration under which the second release's
# executor made executor.db on 2 March 2026. No file here may change. Its grant
# r-superseded for 1h gave way to r-standing for 2h, which was not reverted yet.
site: test-site
listen: 127.0.0.1:0
signers: allowed_signers
database: executor.db
groups: {ops: [U0REQUEST], supervisors: [U0ANN]}
operations:
  access:
    title: Access
    requesters: ops
    approvals: {supervisors: 1}
    params:
      host: {pattern: '[a-z0-9]+'}
      for: {duration: {min: 15m, max: 8h}}
    run: {command: [./record, grant, '{host}', '{for}']}
    revert: {after: '{for}', supersede: true, command: [./record, remove, '{host}']}
