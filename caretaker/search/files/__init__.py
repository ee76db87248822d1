"""Which code an issue is about: the index, its ranking, stack traces and passages."""
