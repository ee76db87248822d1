"""Conversations with reporters, which cross every way in and so belong to no one package."""
