"""Caretaker triages GitHub issues."""
