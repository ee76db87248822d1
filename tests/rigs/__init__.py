"""Local servers that the real SDKs talk to, in tests and benchmarks."""
