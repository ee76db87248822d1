"""Score indexed files against an issue by named signals, and say why."""
