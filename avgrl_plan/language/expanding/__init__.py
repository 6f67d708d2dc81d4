"""Finding a model's states, and writing out its transitions."""
