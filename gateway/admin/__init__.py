"""The commands that an owner runs on the host."""
