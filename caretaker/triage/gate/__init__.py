"""The first look at an issue, without a model: what the reporter wrote, and whether it is a bug report."""
