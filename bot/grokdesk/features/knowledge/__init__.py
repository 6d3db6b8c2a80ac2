"""Indexes Slack and folders of documents, and searches them."""
