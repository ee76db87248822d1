name: Caretaker
description: Label an issue, draft its answer, or plan a fix that is checked against the code.
branding:
  icon: inbox
  color: blue

inputs:
  gemini-api-key:
    description: A Gemini API key. Not needed with the offline engine.
  engine:
    description: gemini, openai or offline. For openai, set its variables in the step's env.
    default: gemini
  model:
    description: The model's name. For Gemini the default is gemini-flash-latest.
  dry-run:
    description: With "true", write only the job summary.
    default: "false"
  github-token:
    description: A token that may read contents and write issues.
    default: ${{ github.token }}
  bot-login:
    description: The account behind github-token, if that is not the workflow's own token.
    default: github-actions[bot]
  handoff:
    description: The coding agent that gets each plan. Give a workflow's file name, or copilot. Empty starts no agent.
  handoff-token:
    description: A token for the hand-over, if github-token cannot do it. Copilot needs a user's token.
  approval:
    description: Whose plans wait for approval, as for CARETAKER_APPROVAL. Give always, strangers or never.
  daily-handoffs:
    description: The most plans to hand over in a day. Empty means 20.
  daily-runs:
    description: The most issues to triage in a day. Empty means 100, and 0 no cap.
  daily-runs-per-author:
    description: The same for one author. Empty means 20.

outputs:
  status:
    description: The issue's new state, such as TRIAGED or NEEDS_INFO, or SKIPPED.
    value: ${{ steps.triage.outputs.status }}
  ready:
    description: The ready event as JSON, or empty. Pass it on through `env`, never inside `run`.
    value: ${{ steps.triage.outputs.ready }}
  brief:
    description: That event's plan as a Markdown task for a coding agent, or empty. Pass it on in the same way.
    value: ${{ steps.triage.outputs.brief }}

runs:
  using: composite
  steps:
    # The job's later steps keep their own Python. So each step here must show this one where its library is,
    # which on a self-hosted or container runner is not where it was built, and shield it from the job's variables.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        unset PYTHONHOME PYTHONPATH
        "$PYTHON" -P -m venv "$RUNNER_TEMP/caretaker"
        "$RUNNER_TEMP/caretaker/bin/pip" install --quiet -c "$GITHUB_ACTION_PATH/requirements.txt" "${GITHUB_ACTION_PATH}[openai]"

    - uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/caretaker-cache
        key: caretaker-${{ github.run_id }}
        restore-keys: caretaker-

    # The issue's text is read from the event file, and never passes through the shell.
    - id: triage
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        GEMINI_API_KEY: ${{ inputs.gemini-api-key }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        CARETAKER_BOT_LOGIN: ${{ inputs.bot-login }}
        CARETAKER_ENGINE: ${{ inputs.engine }}
        CARETAKER_MODEL: ${{ inputs.model }}
        CARETAKER_HANDOFF: ${{ inputs.handoff }}
        CARETAKER_HANDOFF_TOKEN: ${{ inputs.handoff-token }}
        CARETAKER_APPROVAL: ${{ inputs.approval }}
        CARETAKER_CAP_HANDOFFS: ${{ inputs.daily-handoffs }}
        CARETAKER_CAP_PER_DAY: ${{ inputs.daily-runs }}
        CARETAKER_CAP_PER_AUTHOR: ${{ inputs.daily-runs-per-author }}
        CARETAKER_CACHE: ${{ runner.temp }}/caretaker-cache
        DRY_RUN: ${{ inputs.dry-run }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        unset PYTHONHOME PYTHONPATH
        case "$DRY_RUN" in
          true) "$RUNNER_TEMP/caretaker/bin/caretaker" action --dry-run ;;
          false) "$RUNNER_TEMP/caretaker/bin/caretaker" action ;;
          *) echo "::error::dry-run must be true or false"; exit 2 ;;
        esac

    - if: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/caretaker-cache
        key: caretaker-${{ github.run_id }}
