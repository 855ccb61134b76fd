"""What every chat platform gets: admission, pacing, delivery and catch-up."""
