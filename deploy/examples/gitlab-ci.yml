# Deploys only after approval in Slack. Copy this job into .gitlab-ci.yml, and
# see docs/pipelines.md for the operation and the oidc trust.
deploy:
  # A runner that can reach the server, and has countersign on its PATH.
  tags: [deploy]
  # Keep the deployment's credentials in variables that are protected and scoped
  # to this environment: whoever can edit this file can skip the gate.
  environment: deploy
  rules:
    - if: $CI_COMMIT_BRANCH == "main"
      when: manual
  # The token lasts this long: more than the wait below and the operation's
  # timeout together.
  timeout: 70m
  id_tokens:
    COUNTERSIGN_TOKEN:
      aud: https://countersign.example.com
  variables:
    COUNTERSIGN_URL: https://countersign.example.com
  script:
    # A retried job has a new id, so it asks afresh.
    - >-
      countersign run deploy target=production
      --reason "pipeline $CI_PIPELINE_ID"
      --idempotency-key "$CI_JOB_ID"
      --timeout 45m
      -- ./deploy.sh production "$CI_COMMIT_SHA"
