"""Surfaces that people talk through. Each folder holds only what is peculiar to it."""
