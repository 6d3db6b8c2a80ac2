"""Grok over Chat Completions: functions only, and nothing stored. Needs the openai extra."""
