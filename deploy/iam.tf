resource "google_service_account" "accounts" {
  for_each   = toset(["webhook", "worker", "relay", "push", "scheduler", "build"])
  project    = var.project_id
  account_id = "${var.name}-${each.key}"
  depends_on = [google_project_service.apis]
}

locals {
  member       = { for name, account in google_service_account.accounts : name => account.member }
  running      = toset(["webhook", "worker", "relay"])
  pubsub_agent = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
}

resource "google_project_iam_member" "records" {
  for_each = local.running
  project  = var.project_id
  role     = "roles/datastore.user"
  member   = local.member[each.key]

  condition {
    title      = "Only Caretaker's database"
    expression = "resource.name == \"projects/${var.project_id}/databases/${google_firestore_database.records.name}\""
  }
}

resource "google_secret_manager_secret_iam_member" "readers" {
  for_each = merge([
    for part, secrets in local.secrets : {
      for secret in values(secrets) : "${part}/${secret}" => { part = part, secret = secret }
    }
  ]...)
  project   = var.project_id
  secret_id = google_secret_manager_secret.secrets[each.value.secret].secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = local.member[each.value.part]
}

resource "google_pubsub_topic_iam_member" "publishers" {
  for_each = { issues = "webhook", egress = "worker", ready = "worker" }
  project  = var.project_id
  topic    = google_pubsub_topic.topics[each.key].name
  role     = "roles/pubsub.publisher"
  member   = local.member[each.value]
}

resource "google_storage_bucket_iam_member" "traces" {
  bucket = google_storage_bucket.traces.name
  role   = "roles/storage.objectCreator"
  member = local.member["worker"]
}

resource "google_cloud_run_v2_job_iam_member" "starters" {
  for_each = {
    triage = { account = "relay", role = "roles/run.jobsExecutorWithOverrides" }
    sweep  = { account = "scheduler", role = "roles/run.invoker" }
  }
  project  = var.project_id
  location = var.region
  name     = google_cloud_run_v2_job.jobs[each.key].name
  role     = each.value.role
  member   = local.member[each.value.account]
}

# The webhook is public and checks signatures. The relay checks nothing, so only Pub/Sub may call it.
resource "google_cloud_run_v2_service_iam_member" "callers" {
  for_each = { webhook = "allUsers", relay = local.member["push"] }
  project  = var.project_id
  location = var.region
  name     = google_cloud_run_v2_service.services[each.key].name
  role     = "roles/run.invoker"
  member   = each.value
}

resource "google_service_account_iam_member" "push_tokens" {
  service_account_id = google_service_account.accounts["push"].name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent
}

resource "google_pubsub_topic_iam_member" "dead_letters" {
  project = var.project_id
  topic   = google_pubsub_topic.dead_letters.name
  role    = "roles/pubsub.publisher"
  member  = local.pubsub_agent
}

resource "google_pubsub_subscription_iam_member" "dead_letters" {
  for_each     = google_pubsub_subscription.subscriptions
  project      = var.project_id
  subscription = each.value.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}
