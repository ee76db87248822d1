"""Maintainers' commands and the hand-over of a plan, which cross every way in."""
