"""Which commits may have fixed an issue, and which may have caused it."""
