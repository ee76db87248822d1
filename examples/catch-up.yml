# Save as .github/workflows/catch-up.yml, and give it the same `uses`, `with` and permissions as triage.yml.
# It is a file of its own because GitHub disables a scheduled workflow, with all its triggers, after 60 quiet days.
name: Catch up on triage

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  # Triages the issues that a daily cap, a failed run or a blocker left waiting, and refreshes the cache of earlier issues.
  catch-up:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
      issues: write
      pull-requests: read  # to see one that is linked to the issue
      # actions: write  # to hand plans to a workflow
    concurrency:
      group: caretaker-catch-up
    steps:
      - uses: OWNER/caretaker@main
        with:
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
          dry-run: "true"
