"""Keeps the index in step with the manifest's folders of documents."""
