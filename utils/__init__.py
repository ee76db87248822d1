"""Small tools for whoever operates the job."""
