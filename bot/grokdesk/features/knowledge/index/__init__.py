"""The index: what is stored, and how it is found by keywords."""
