"""From an issue to a checked result."""
