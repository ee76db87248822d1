# Save as .github/workflows/triage.yml, and put the owner of your copy of Caretaker in place of OWNER.
name: Triage

on:
  issues:
    types: [opened, edited, closed, reopened, labeled]
  issue_comment:
    types: [created, edited]

permissions: {}

jobs:
  triage:
    # A skipped job is free. Only one label is worth a run: keep it the same as `labels.approve` in the config.
    if: >-
      !github.event.issue.pull_request
      && (github.event.sender.type != 'Bot' || github.event.action == 'opened' || github.event.action == 'closed')
      && (github.event.action != 'labeled' || github.event.label.name == 'plan-approved')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      issues: write
      pull-requests: read  # to see one that is linked to the issue
      # actions: write  # to hand plans to a workflow
    # This is the lock: one run for each issue at a time. Without the queue, any comment would cancel a waiting run.
    concurrency:
      group: caretaker-${{ github.event.issue.number }}
      queue: max
    steps:
      - id: caretaker
        uses: OWNER/caretaker@main
        with:
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
          # Read a few job summaries, then make this "false".
          dry-run: "true"

      - name: Save the brief for a step of your own
        if: ${{ steps.caretaker.outputs.brief != '' }}
        env:
          BRIEF: ${{ steps.caretaker.outputs.brief }}
        run: printf '%s\n' "$BRIEF" > "$RUNNER_TEMP/brief.md"
