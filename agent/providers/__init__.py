"""Model providers: one module each, beside the HTTP, streaming and errors that they share."""
