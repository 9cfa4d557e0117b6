"""Protection and attack. Each subject is a package, so that it loads only what it needs."""
