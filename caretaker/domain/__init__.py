"""What an issue, a verdict and a record are, and the rules between them. No I/O."""
