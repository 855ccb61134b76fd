"""Modes: pure policies that decide the next step of a turn."""
