"""The home of the Flower strategy."""
