"""Where a score works, and for how long."""
