"""One module for each outside service. Each imports its own SDK."""
