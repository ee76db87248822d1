"""The command line, and the one place that reads settings and wires the adapters."""
