"""Measurements and the scripts that fit the committed weights."""
