"""Playbooks: a team's ways of doing a task, in the Agent Skills format."""
