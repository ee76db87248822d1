variable "project_id" {
  type = string
}

variable "repositories" {
  description = "The allowlist, as owner/repo."
  type        = list(string)

  validation {
    condition     = length(var.repositories) > 0
    error_message = "Name at least one repository."
  }
}

variable "region" {
  type    = string
  default = "us-central1"
}

variable "name" {
  description = "Prefixes every resource. It must match _NAME in cloudbuild.yaml."
  type        = string
  default     = "caretaker"
}

variable "github_app" {
  description = "With this, the github-write secret is the App's private key. Without, it is a token."
  type        = object({ id = string, installation_id = string })
  default     = null
}

variable "use_read_token" {
  description = "Give the github-read secret to all but the relay: for private repositories, duplicates, real permission checks and missed events."
  type        = bool
  default     = true
}

variable "settings" {
  description = "Further variables for every part, such as CARETAKER_MODEL or GITHUB_SERVER_URL."
  type        = map(string)
  default     = {}
}

variable "trace_days" {
  type    = number
  default = 30
}

variable "sweep_schedule" {
  type    = string
  default = "*/10 * * * *"
}
