"""Learn from a repository's own issues which labels its maintainers set."""
