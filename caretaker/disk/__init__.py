"""Caretaker's own files: where they are kept, and how they are written and cleared away."""
