"""How draws split a row into branches."""
