"""Indexes Slack and folders of documents, and lets the model search them."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.knowledge.slack.feed import SlackFeed
from grokdesk.services import Services


def start(services: Services) -> Parts:
    feed = SlackFeed(services)
    return Parts(
        handlers=feed.handlers,
        on_channel_event=[feed.hear],
        tasks=[*feed.tasks],
    )


FEATURE = Feature(start=start)
