"""Models whose optimal gain differs by state. docs/architecture.md explains the method."""
