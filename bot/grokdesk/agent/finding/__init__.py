"""Many tools: the model is shown the servers' names, and loads the tools that it needs."""
