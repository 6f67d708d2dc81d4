"""Where transitions come from: a model, a log or a simulator, each in a file of its own."""
