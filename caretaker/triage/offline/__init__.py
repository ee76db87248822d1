"""The rules and small classifiers by which the stages answer with no model."""
