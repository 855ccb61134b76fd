"""Commands for the person at the host. They work whether or not a gateway is running."""
