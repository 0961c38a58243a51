"""From the text of arguments to arrays."""
