"""The stages of triage, one to a module. `pipeline.py` lists them in order."""
