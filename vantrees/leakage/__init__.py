"""What protection against gradient inversion costs, and what an attack does."""
