"""Settings, the scopes that they come from, and secrets."""
