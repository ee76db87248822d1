resource "google_pubsub_topic" "topics" {
  for_each   = toset(["issues", "egress", "ready"])
  project    = var.project_id
  name       = "${var.name}-${each.key}"
  depends_on = [google_project_service.apis]
}

# The relay gets issues and egress by push. Ready events wait to be pulled.
resource "google_pubsub_subscription" "subscriptions" {
  for_each             = google_pubsub_topic.topics
  project              = var.project_id
  name                 = each.value.name
  topic                = each.value.id
  ack_deadline_seconds = 120

  dynamic "push_config" {
    for_each = each.key == "ready" ? [] : [google_cloud_run_v2_service.services["relay"].uri]

    content {
      push_endpoint = "${push_config.value}/${each.key}"

      oidc_token {
        service_account_email = google_service_account.accounts["push"].email
        audience              = push_config.value
      }
    }
  }

  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  # About fifteen hours of tries, which outlasts GitHub's hourly limits.
  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.dead_letters.id
    max_delivery_attempts = 100
  }

  expiration_policy {
    ttl = ""
  }
}

resource "google_pubsub_topic" "dead_letters" {
  project    = var.project_id
  name       = "${var.name}-dead-letters"
  depends_on = [google_project_service.apis]
}

# Without a subscription, dead letters would vanish.
resource "google_pubsub_subscription" "dead_letters" {
  project = var.project_id
  name    = google_pubsub_topic.dead_letters.name
  topic   = google_pubsub_topic.dead_letters.id

  expiration_policy {
    ttl = ""
  }
}
