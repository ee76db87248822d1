"""The edge that serves the inbox, and writes the report from the same templates."""
