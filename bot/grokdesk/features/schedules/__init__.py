"""Work on a schedule: making one, running it, and the controls for it in Slack."""
