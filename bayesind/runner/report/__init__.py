"""What a person is shown of a run: short tables, figures, claims and the web page."""
