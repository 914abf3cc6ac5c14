# The demo's executor. It has its own list of people and of their keys.
site: demo
name: prod
secret: DEMO_EXECUTOR_SECRET
signers: allowed_signers
database: executor.db
groups:
  ops: [U0RHEA, U0ADA, U0NIA]
  supervisors: [U0SAM, U0SOFIA]
include: [prod.yaml]
