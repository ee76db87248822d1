"""Dry runs: triage issues without posting, save the results, and apply them later."""
