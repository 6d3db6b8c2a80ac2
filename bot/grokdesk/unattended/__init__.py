"""What features share whose work runs with nobody waiting, such as schedules and triggers."""
