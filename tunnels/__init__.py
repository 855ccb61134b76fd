"""Tunnel providers, which give a local webhook a public URL."""
