"""The one listener that the internet can reach: authenticated webhooks, and nothing else."""
