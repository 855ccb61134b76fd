"""The built-in isolators: one module for each, and one for the files that a sandbox sees."""
