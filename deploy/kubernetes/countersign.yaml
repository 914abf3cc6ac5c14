# A sample. Replace the ids marked REPLACEME; see docs/configuration.md.
site: my-company-prod
database: postgres://countersign@db.example.com/countersign?sslmode=verify-full # no password: that is in PGPASSFILE
listen: :8080
metrics_listen: :9090
slack: {mode: socket, channel: CREPLACEME}
groups:
  admins: [UREPLACEME1, UREPLACEME2]
operations:
  rehearsal:
    title: Rehearse an approval
    requesters: admins
    approvals: {admins: 1}
    run:
      command: [echo, it ran]
