"""Indexes Slack and folders of documents, and lets the model search them."""

from functools import partial

from grokdesk.feature import Feature, Parts
from grokdesk.features.knowledge.documents.watcher import watch_documents
from grokdesk.features.knowledge.slack.feed import SlackFeed
from grokdesk.services import Services


def start(services: Services) -> Parts:
    feed = SlackFeed(services)
    return Parts(
        handlers=feed.handlers,
        on_channel_event=[feed.hear],
        tasks=[*feed.tasks, partial(watch_documents, services.db, services.manifest_file)],
    )


FEATURE = Feature(start=start)
