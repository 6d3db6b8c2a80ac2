"""Dollar limits: estimates, reservations, warnings and one-day raises."""
