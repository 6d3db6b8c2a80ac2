"""The action `search_knowledge`: what it may search, and how its hits are shown."""
