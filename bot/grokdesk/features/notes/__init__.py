"""Notes: what people have asked the bot to remember."""
