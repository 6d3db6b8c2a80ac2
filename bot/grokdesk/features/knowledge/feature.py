"""Indexes Slack and folders of documents, and lets the model search them."""

from grokdesk.feature import Feature, Parts
from grokdesk.services import Services


def start(services: Services) -> Parts:
    return Parts()


FEATURE = Feature(start=start)
