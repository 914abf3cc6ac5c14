# A reviewed SQL fix, in one transaction with a time limit. See docs/recipes.md.
operations:
  sql_fix:
    title: Fix data with SQL
    risk: critical
    requesters: engineers
    approvals: {dbas: 1}
    params:
      sql:
        label: SQL
        text: {max: 64KiB}
        hint: INSERT, UPDATE, DELETE, MERGE or SELECT, with semicolons between them. Leave out BEGIN and COMMIT, since it all runs in one transaction
    preview:
      command: [./recipes/run-psql, --file=recipes/postgres-fix/explain.sql]
      env: [PGSERVICEFILE: {from: RECIPES_PGSERVICEFILE}, PGSERVICE: sql_fix_preview]
      stdin: '{sql}'
      show: whole
    run:
      command: [./recipes/run-psql, --file=recipes/postgres-fix/apply.sql, --set=time_limit=30s]
      env: [PGSERVICEFILE: {from: RECIPES_PGSERVICEFILE}, PGSERVICE: sql_fix]
      stdin: '{sql}'
      timeout: 1m # longer than time_limit
