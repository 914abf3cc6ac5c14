# A Kubernetes role binding for a chosen time. See docs/recipes.md.
operations:
  kubernetes_role:
    title: Hold a role in a Kubernetes namespace for a while
    requesters: engineers
    approvals: {platform: 1}
    params:
      email: {requester: email}
      namespace: {label: Namespace, pattern: '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?', hint: 'Lower-case letters, digits and hyphens'}
      role: {label: Role, choices: [view, edit]}
      for: {label: For how long, duration: {min: 15m, max: 8h}, default: 1h}
    run:
      command: [./recipes/kubernetes-role/binding, create, '{namespace}', '{role}', '{email}']
      env: &env [RECIPES_KUBECONFIG]
    revert:
      after: '{for}'
      command: [./recipes/kubernetes-role/binding, delete, '{namespace}', '{role}', '{email}']
      env: *env
      idempotent: true
      supersede: true
