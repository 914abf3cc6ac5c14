# Erase a customer who is picked by name. See docs/recipes.md.
operations:
  erase_customer:
    title: Erase a customer
    risk: critical
    requesters: support
    approvals: {privacy: 1}
    # The audit log keeps the reason for good, so it must have no room for a name.
    reason: {pattern: '^([A-Z]+-)?[0-9]+$', hint: 'Give only the ticket, such as SUP-88'}
    params:
      customer:
        label: Customer
        pattern: '[1-9][0-9]{0,17}'
        hint: Search by name, or give the customer's number
        search:
          command: [./recipes/run-psql, --file=recipes/postgres-erase/search.sql, '--set=query={query}']
          env: &reader [PGSERVICEFILE: {from: RECIPES_PGSERVICEFILE}, PGSERVICE: erasure_reader]
    preview:
      command: [./recipes/run-psql, --file=recipes/postgres-erase/describe.sql, '--set=customer={customer}']
      env: *reader
      show: private
    run:
      command: [./recipes/run-psql, --file=recipes/postgres-erase/erase.sql, '--set=customer={customer}']
      env: [PGSERVICEFILE: {from: RECIPES_PGSERVICEFILE}, PGSERVICE: eraser]
