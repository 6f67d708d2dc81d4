"""The transition structure of a model, and the graph algorithms on it. Rewards play no part here."""
