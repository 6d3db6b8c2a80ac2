"""The turn loop, action calls and approvals. It knows neither Slack nor xAI.

Start at loop.py. A question goes through admission, loop, rounds and model.
"""
