"""A seeded fault harness: the real process between the stand-ins, judged from outside."""
