# Checks a schema change with no server, and shows its plan on the pull request.
name: Schema
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - name: Annotate what cannot be migrated
        run: npx cqlform diff --from base/schema.ts --format github
      - name: Comment with the plan
        # A fork's token may not comment.
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          npx cqlform diff --from base/schema.ts --format markdown > plan.md || true
          gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
