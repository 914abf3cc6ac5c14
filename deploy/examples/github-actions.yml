# Deploys only after approval in Slack. Copy this file to .github/workflows/,
# and see docs/pipelines.md for the operation and the oidc trust.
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
  id-token: write # countersign asks with the job's own token

jobs:
  deploy:
    # A runner that can reach the server, and has countersign on its PATH.
    runs-on: [self-hosted, linux]
    # Keep the deployment's credentials in this environment, and limit it to
    # protected branches: whoever can edit this file can skip the gate.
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
          TARGET: ${{ inputs.target }}
          REASON: ${{ inputs.reason }}
          # Each job needs its own key, and those of a matrix differ only in their
          # index. With the attempt in the key, "Re-run job" asks afresh.
          KEY: ${{ github.run_id }}/${{ github.run_attempt }}/${{ github.job }}/${{ strategy.job-index }}
        # With exec, cancelling the job signals countersign, which cancels the request.
        run: |
          exec countersign run deploy "target=$TARGET" \
            --reason "$REASON" \
            --idempotency-key "$KEY" \
            --timeout 45m \
            -- ./deploy.sh "$TARGET" "$GITHUB_SHA"
