# A PostgreSQL role for a chosen time. See docs/recipes.md.
operations:
  postgres_role:
    title: Hold a database role for a while
    requesters: engineers
    approvals: {dbas: 1}
    params:
      email: {requester: email}
      role: {label: Role, choices: [timed_reader, timed_writer]}
      for: {label: For how long, duration: {min: 15m, max: 8h}, default: 1h}
    run:
      command: [./recipes/run-psql, --file=recipes/postgres-role/grant.sql, '--set=login={email}', '--set=role={role}']
      env: &env [PGSERVICEFILE: {from: RECIPES_PGSERVICEFILE}, PGSERVICE: role_granter]
    revert:
      after: '{for}'
      command: [./recipes/run-psql, --file=recipes/postgres-role/revoke.sql, '--set=login={email}', '--set=role={role}']
      env: *env
      idempotent: true
      supersede: true
