"""What schedules and triggers share: work that runs as its owner, with nobody waiting."""
