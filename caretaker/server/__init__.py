"""The HTTP edges: GitHub's webhook and the Pub/Sub relay."""
