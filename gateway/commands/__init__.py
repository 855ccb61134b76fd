"""What a message does: it is a command, defined once for every channel, or a prompt."""
