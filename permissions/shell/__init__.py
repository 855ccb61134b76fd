"""What a piece of shell code would run, as far as its text tells."""
