"""The edge that writes the HTML report."""
