"""The only code that knows xAI's API."""
