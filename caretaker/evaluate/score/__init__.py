"""Score live triage by what people did afterwards."""
