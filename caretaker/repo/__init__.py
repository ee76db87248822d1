"""The checkout: confined reads, the index and the leads it gives."""
