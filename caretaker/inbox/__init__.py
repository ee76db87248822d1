"""What waits for a maintainer, their choices on it, and the sending of those."""
