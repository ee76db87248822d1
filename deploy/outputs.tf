output "webhook_url" {
  value = "${google_cloud_run_v2_service.services["webhook"].uri}/webhook"
}

output "ready_subscription" {
  description = "Where a coding agent pulls its ready-for-code events."
  value       = google_pubsub_subscription.subscriptions["ready"].id
}

output "dead_letter_subscription" {
  value = google_pubsub_subscription.dead_letters.id
}
