"""Settings, wiring, and the facade that every way in calls. Nothing here prints."""
