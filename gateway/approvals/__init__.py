"""From a tool call to a card, and from a press or a typed word to a decision."""
