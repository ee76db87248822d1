"""The first verdict on a report, from rules and a small classifier."""
