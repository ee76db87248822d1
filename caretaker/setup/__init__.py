"""The settings, the config, `init`, `doctor`, and the building of objects for the edges. Nothing here prints."""
