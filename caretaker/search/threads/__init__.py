"""What the project's earlier issues say about a new one."""
