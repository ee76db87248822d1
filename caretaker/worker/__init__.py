"""Claim, commit, deliver and sweep."""
