"""Search a project's files, earlier issues, commits and labels, with no model."""
