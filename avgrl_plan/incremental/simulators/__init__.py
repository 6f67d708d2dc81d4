"""What can be stepped through but has no table: a step function, or a Gymnasium environment."""
