# Plans against production, waits for the approval that the environment requires, and runs exactly what was reviewed.
name: Release
on:
  push:
    branches: [main]
concurrency: release
permissions:
  contents: read
env:
  CQLFORM_ENV: production
jobs:
  plan:
    # Any runner that can reach the cluster.
    runs-on: self-hosted
    timeout-minutes: 10
    env:
      CQLFORM_USERNAME: planner
      CQLFORM_PASSWORD: ${{ secrets.CASSANDRA_PLANNER_PASSWORD }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - run: npx cqlform plan --out release.plan --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: release.plan
  apply:
    needs: plan
    runs-on: self-hosted
    timeout-minutes: 45
    environment: production
    env:
      CQLFORM_USERNAME: deployer
      CQLFORM_PASSWORD: ${{ secrets.CASSANDRA_DEPLOYER_PASSWORD }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          name: plan
      - run: npx cqlform apply --plan release.plan --yes --format github
