"""The turn loop, policy and approvals. It knows neither Slack nor xAI."""
