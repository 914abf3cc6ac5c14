# Deploys only after approval in Slack. Copy this file to .github/workflows/,
# and see docs/pipelines.md for the operation and the token.
name: Deploy

on:
  workflow_dispatch:
    inputs:
      target:
        description: Where to deploy
        type: choice
        options: [staging, production]
        required: true
      reason:
        description: Why, for the approvers
        type: string
        required: true

permissions:
  contents: read

jobs:
  deploy:
    # A runner that can reach the server, and has countersign on its PATH.
    runs-on: [self-hosted, linux]
    # Keep the token and the deployment's credentials in this environment, and
    # limit it to protected branches: whoever can edit this file can skip the gate.
    environment: deploy
    # More than the wait below and the operation's timeout together.
    timeout-minutes: 70
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Ask, then deploy
        # Inputs reach the shell as variables, so that none can become code.
        env:
          COUNTERSIGN_URL: ${{ vars.COUNTERSIGN_URL }}
          COUNTERSIGN_TOKEN: ${{ secrets.COUNTERSIGN_TOKEN }}
          TARGET: ${{ inputs.target }}
          REASON: ${{ inputs.reason }}
        # With exec, cancelling the job signals countersign, which cancels the
        # request. With the key, running the job again never deploys twice.
        run: |
          exec countersign run deploy "target=$TARGET" \
            --reason "$REASON (run $GITHUB_RUN_ID by $GITHUB_ACTOR)" \
            --idempotency-key "$GITHUB_REPOSITORY/$GITHUB_RUN_ID" \
            --timeout 45m \
            -- ./deploy.sh "$TARGET" "$GITHUB_SHA"
