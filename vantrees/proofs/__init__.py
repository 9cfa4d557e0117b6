"""All that must be trusted, beside `numerics`, `privacy` and `study`."""
