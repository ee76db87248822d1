locals {
  # Only the first image. cloudbuild.yaml rolls out the later ones.
  image = "${var.region}-docker.pkg.dev/${var.project_id}/${google_artifact_registry_repository.images.repository_id}/caretaker:latest"

  hand_over = { for name, value in { CARETAKER_HANDOFF = var.handoff, CARETAKER_APPROVAL = var.approval } : name => value if value != null }

  vertex = var.vertex == null ? {} : {
    GOOGLE_GENAI_USE_ENTERPRISE = "true"
    GOOGLE_CLOUD_PROJECT        = var.project_id
    GOOGLE_CLOUD_LOCATION       = var.vertex.location
    CARETAKER_MODEL             = var.vertex.model
  }

  cache_path = "/mnt/cache"
  schedules  = merge({ sweep = var.sweep_schedule }, var.use_cache ? { learn = var.learn_schedule } : {})

  shared = merge(var.settings, local.hand_over, {
    PROJECT_ID             = var.project_id
    FIRESTORE_DATABASE     = google_firestore_database.records.name
    CARETAKER_REPOSITORIES = join(",", var.repositories)
  })

  variables = {
    worker = merge(local.shared, local.vertex, var.use_cache ? { CARETAKER_CACHE = local.cache_path } : {}, {
      EGRESS_TOPIC_ID          = google_pubsub_topic.topics["egress"].name
      READY_FOR_CODE_TOPIC_ID  = google_pubsub_topic.topics["ready"].name
      TRIAGE_DEBUG_LOGS_BUCKET = google_storage_bucket.traces.name
      CARETAKER_PUBSUB_UNLABEL = "true"
    })
    webhook = merge(local.shared, { TOPIC_ID = google_pubsub_topic.topics["issues"].name })
    relay = merge(
      local.shared,
      { CARETAKER_JOB = "projects/${var.project_id}/locations/${var.region}/jobs/${var.name}-triage" },
      var.github_app == null ? {} : { GH_APP_ID = var.github_app.id, GH_INSTALLATION_ID = var.github_app.installation_id },
    )
  }

  # Only the worker talks to the model, and only the relay can write to GitHub.
  read_token = var.use_read_token ? { GITHUB_TOKEN = "github-read" } : {}
  secrets = {
    worker  = merge(local.read_token, var.vertex == null ? { GEMINI_API_KEY = "gemini-api-key" } : {})
    webhook = merge(local.read_token, { GITHUB_WEBHOOK_SECRET = "webhook-secret" })
    relay = merge(
      { (var.github_app == null ? "GITHUB_TOKEN" : "GH_PRIVATE_KEY") = "github-write" },
      var.use_handoff_token ? { CARETAKER_HANDOFF_TOKEN = "handoff-token" } : {},
    )
  }
}

resource "google_cloud_run_v2_job" "jobs" {
  for_each = merge(
    { triage = { command = ["python", "main.py"], retries = 1 } },
    { for name in keys(local.schedules) : name => { command = ["caretaker", name], retries = 0 } },
  )
  project             = var.project_id
  location            = var.region
  name                = "${var.name}-${each.key}"
  deletion_protection = false
  depends_on = [
    google_secret_manager_secret_iam_member.readers, google_project_iam_member.records,
    google_project_iam_member.vertex, google_storage_bucket_iam_member.cache,
  ]

  template {
    template {
      service_account = google_service_account.accounts["worker"].email
      max_retries     = each.value.retries
      timeout         = "1800s"

      dynamic "volumes" {
        for_each = google_storage_bucket.cache[*].name
        content {
          name = "cache"
          gcs {
            bucket        = volumes.value
            mount_options = ["uid=10001", "gid=10001"] # the image's user
          }
        }
      }

      containers {
        image   = local.image
        command = each.value.command

        dynamic "volume_mounts" {
          for_each = var.use_cache ? [local.cache_path] : []
          content {
            name       = "cache"
            mount_path = volume_mounts.value
          }
        }

        # The clone counts too, because Cloud Run's disk is memory.
        resources {
          limits = { cpu = "1", memory = "2Gi" }
        }

        dynamic "env" {
          for_each = local.variables.worker
          content {
            name  = env.key
            value = env.value
          }
        }

        dynamic "env" {
          for_each = local.secrets.worker
          content {
            name = env.key
            value_source {
              secret_key_ref {
                secret  = google_secret_manager_secret.secrets[env.value].secret_id
                version = "latest"
              }
            }
          }
        }
      }
    }
  }

  lifecycle {
    ignore_changes = [client, client_version, template[0].template[0].containers[0].image]
  }
}

resource "google_cloud_run_v2_service" "services" {
  for_each = {
    webhook = { command = "serve", warm = var.warm_webhook, instances = 4, ingress = "INGRESS_TRAFFIC_ALL" }
    # One instance, because it paces the writes to GitHub.
    relay = { command = "relay", warm = false, instances = 1, ingress = "INGRESS_TRAFFIC_INTERNAL_ONLY" }
  }
  project             = var.project_id
  location            = var.region
  name                = "${var.name}-${each.key}"
  ingress             = each.value.ingress
  deletion_protection = false
  depends_on          = [google_secret_manager_secret_iam_member.readers, google_project_iam_member.records]

  # The webhook is public and checks signatures. A grant to allUsers would fail under domain-restricted sharing.
  invoker_iam_disabled = each.key == "webhook"

  template {
    service_account                  = google_service_account.accounts[each.key].email
    max_instance_request_concurrency = 32

    scaling {
      min_instance_count = each.value.warm ? 1 : 0
      max_instance_count = each.value.instances
    }

    containers {
      image   = local.image
      command = ["caretaker", each.value.command, "--host", "0.0.0.0"]

      resources {
        limits            = { cpu = "1", memory = "512Mi" }
        cpu_idle          = true
        startup_cpu_boost = true
      }

      dynamic "env" {
        for_each = local.variables[each.key]
        content {
          name  = env.key
          value = env.value
        }
      }

      dynamic "env" {
        for_each = local.secrets[each.key]
        content {
          name = env.key
          value_source {
            secret_key_ref {
              secret  = google_secret_manager_secret.secrets[env.value].secret_id
              version = "latest"
            }
          }
        }
      }
    }
  }

  lifecycle {
    ignore_changes = [client, client_version, template[0].containers[0].image]
  }
}

moved {
  from = google_cloud_scheduler_job.sweep
  to   = google_cloud_scheduler_job.schedules["sweep"]
}

resource "google_cloud_scheduler_job" "schedules" {
  for_each = local.schedules
  project  = var.project_id
  region   = var.region
  name     = "${var.name}-${each.key}"
  schedule = each.value

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/${google_cloud_run_v2_job.jobs[each.key].id}:run"

    oauth_token {
      service_account_email = google_service_account.accounts["scheduler"].email
    }
  }
}
