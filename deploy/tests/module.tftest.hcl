# Plans the module against a mocked provider, so it needs no account and calls no service.

mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123" }
  }
  mock_resource "google_service_account" {
    defaults = {
      name   = "projects/shop-project/serviceAccounts/account@shop-project.iam.gserviceaccount.com"
      email  = "account@shop-project.iam.gserviceaccount.com"
      member = "serviceAccount:account@shop-project.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_pubsub_topic" {
    defaults = { id = "projects/shop-project/topics/topic" }
  }
}

variables {
  project_id   = "shop-project"
  repositories = ["acme/shop"]
}

run "a_new_project_in_a_strict_organisation" {
  command = plan

  assert {
    condition     = alltrue([for grant in google_cloud_run_v2_service_iam_member.callers : grant.member != "allUsers"])
    error_message = "Domain-restricted sharing refuses allUsers."
  }
  assert {
    condition     = [for name, service in google_cloud_run_v2_service.services : name if service.invoker_iam_disabled == true] == ["webhook"]
    error_message = "The webhook must be public, and the relay must not."
  }
  assert {
    condition     = contains(keys(google_project_service.apis), "cloudresourcemanager")
    error_message = "Reading the project and granting its roles need Resource Manager."
  }
  assert {
    condition     = google_workload_identity_service_agent.pubsub.parent == "projects/123/locations/global/serviceProducers/pubsub.googleapis.com"
    error_message = "Pub/Sub's agent must exist before it is given roles."
  }
  assert {
    condition     = google_cloud_run_v2_service.services["webhook"].template[0].scaling[0].min_instance_count == 1
    error_message = "GitHub does not wait for a cold start."
  }
  assert {
    condition     = keys(google_cloud_run_v2_job.jobs) == ["sweep", "triage"] && length(google_storage_bucket.cache) + length(google_project_iam_member.vertex) == 0
    error_message = "The cache and Vertex AI are optional."
  }
  assert {
    condition     = keys(local.secrets.relay) == ["GITHUB_TOKEN"] && !contains(keys(local.shared), "CARETAKER_HANDOFF") && !contains(keys(local.shared), "CARETAKER_APPROVAL")
    error_message = "The hand-over is optional."
  }
}

run "vertex" {
  command = plan
  variables {
    vertex = { model = "gemini-3.8-flash" }
  }

  assert {
    condition     = contains(keys(google_project_service.apis), "aiplatform") && google_project_iam_member.vertex[0].role == "roles/aiplatform.user"
    error_message = "Vertex AI needs its API and a role."
  }
  assert {
    condition = alltrue([for job in google_cloud_run_v2_job.jobs : (
      { for each in job.template[0].template[0].containers[0].env : each.name => each.value if can(regex("GOOGLE|GEMINI|MODEL", each.name)) } ==
      { CARETAKER_MODEL = "gemini-3.8-flash", GOOGLE_CLOUD_LOCATION = "global", GOOGLE_CLOUD_PROJECT = "shop-project", GOOGLE_GENAI_USE_ENTERPRISE = "true" }
    )])
    error_message = "A job on Vertex AI must name its project and have no key."
  }
}

run "cache" {
  command = plan
  variables {
    use_cache = true
  }

  assert {
    condition = alltrue([for job in google_cloud_run_v2_job.jobs : (
      job.template[0].template[0].volumes[0].gcs[0].bucket == google_storage_bucket.cache[0].name &&
      one([for each in job.template[0].template[0].containers[0].env : each.value if each.name == "CARETAKER_CACHE"]) ==
      job.template[0].template[0].containers[0].volume_mounts[0].mount_path
    )])
    error_message = "CARETAKER_CACHE must point at the mounted bucket."
  }
  assert {
    condition     = contains(google_cloud_run_v2_job.jobs["triage"].template[0].template[0].volumes[0].gcs[0].mount_options, "uid=${regex("USER (\\d+)", file("../Dockerfile"))[0]}")
    error_message = "The image's user must own the mount."
  }
  assert {
    condition     = google_cloud_scheduler_job.schedules["learn"].schedule == var.learn_schedule && google_cloud_run_v2_job_iam_member.starters["learn"].name == "caretaker-learn"
    error_message = "Learning must be scheduled, and the scheduler allowed to start it."
  }
}

run "hand_over" {
  command = plan
  variables {
    use_cache         = true
    handoff           = "fix.yml"
    approval          = "strangers"
    use_handoff_token = true
  }

  assert {
    condition = alltrue([for env in concat(
      [for job in google_cloud_run_v2_job.jobs : job.template[0].template[0].containers[0].env],
      [for service in google_cloud_run_v2_service.services : service.template[0].containers[0].env],
    ) : toset([for each in env : each.value if contains(["CARETAKER_HANDOFF", "CARETAKER_APPROVAL"], each.name)]) == toset(["fix.yml", "strangers"])])
    error_message = "Every part needs both settings."
  }
  assert {
    condition = (
      [for name in keys(google_secret_manager_secret_iam_member.readers) : name if endswith(name, "handoff-token")] == ["relay/handoff-token"] &&
      contains(google_cloud_run_v2_service.services["relay"].template[0].containers[0].env[*].name, "CARETAKER_HANDOFF_TOKEN")
    )
    error_message = "The relay alone gets the hand-over token."
  }
}

run "wrong_values" {
  command = plan
  variables {
    handoff  = ".github/workflows/fix.yml"
    approval = "sometimes"
    vertex   = { model = "gemini-flash-latest" }
  }
  expect_failures = [var.handoff, var.approval, var.vertex]
}

run "a_cache_with_nothing_to_fill_it" {
  command = plan
  variables {
    use_cache      = true
    use_read_token = false
  }
  expect_failures = [google_storage_bucket.cache]
}
