"""From a TOML file or a mapping to a checked job for each cell of a sweep."""
