# Test, build, push and roll out. See docs/server.md.
substitutions:
  _REGION: us-central1
  _NAME: caretaker
  _JOB: ${_NAME}-triage
  _IMAGE: ${_REGION}-docker.pkg.dev/${PROJECT_ID}/${_NAME}/caretaker
  _BAKE_REPOSITORIES: ""
  # "false" for the first build, whose image the module in deploy/ needs before it can create the rest.
  _DEPLOY: "true"

options:
  dynamicSubstitutions: true
  logging: CLOUD_LOGGING_ONLY

timeout: 1800s

steps:
  - id: test
    name: python:3.13
    entrypoint: make
    args: [check, test]

  - id: build
    name: gcr.io/cloud-builders/docker
    args:
      - build
      - --build-arg=BAKE_REPOSITORIES=${_BAKE_REPOSITORIES}
      - --tag=${_IMAGE}:${BUILD_ID}
      - --tag=${_IMAGE}:latest
      - .

  # `images:` would push only after the last step, too late to deploy.
  - id: push
    name: gcr.io/cloud-builders/docker
    args: [push, --all-tags, "${_IMAGE}"]

  - id: deploy
    name: gcr.io/google.com/cloudsdktool/cloud-sdk:slim
    env:
      - IMAGE=${_IMAGE}:${BUILD_ID}
      - CLOUDSDK_RUN_REGION=${_REGION}
      - NAME=${_NAME}
      - JOB=${_JOB}
      - DEPLOY=${_DEPLOY}
    # The timeout is above the largest time budget that a config may set, which is 1,500 s.
    script: |
      #!/usr/bin/env bash
      set -euo pipefail
      [ "$DEPLOY" = true ] || exit 0
      gcloud run jobs deploy "$JOB" --image "$IMAGE" --max-retries 1 --task-timeout 1800s
      # The rest exist only where the module made them.
      if gcloud run jobs describe "$NAME-sweep" >/dev/null 2>&1; then
        gcloud run jobs update "$NAME-sweep" --image "$IMAGE"
        gcloud run services update "$NAME-webhook" --image "$IMAGE"
        gcloud run services update "$NAME-relay" --image "$IMAGE"
      fi
      if gcloud run jobs describe "$NAME-learn" >/dev/null 2>&1; then
        gcloud run jobs update "$NAME-learn" --image "$IMAGE"
      fi
