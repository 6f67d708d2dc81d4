"""The exact questions that users ask of a model, and the records that answer them."""
