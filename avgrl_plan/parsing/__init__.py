"""Text as people type it: numbers, YAML and tables. Every format reads through these."""
