"""Finding a model's stages."""
