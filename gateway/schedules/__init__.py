"""Prompts that run at set times."""
