"""The audit trail: what is recorded, how it is chained, and the sinks that keep it."""
