"""The built-in tools: one module for each, and a few for what they share."""
