"""Score tables, charts and the HTML report."""
