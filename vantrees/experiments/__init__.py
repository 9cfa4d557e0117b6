"""Real private protocols, run beside the bound."""
