"""The speed and cost table. Every time is a ratio to another from the same run."""
