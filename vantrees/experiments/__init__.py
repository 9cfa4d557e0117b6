"""Real private protocols, run beside the bound. Their seeded noise is for simulation only."""
