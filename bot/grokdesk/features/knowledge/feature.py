"""Indexes Slack and folders of documents, and lets the model search them."""

from functools import partial

from grokdesk.feature import Feature, Parts
from grokdesk.features.knowledge.documents.watcher import watch_documents
from grokdesk.features.knowledge.index.search import Searcher
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.index.upkeep import expire_messages, scrub_soon
from grokdesk.features.knowledge.recent import RecentMessages
from grokdesk.features.knowledge.search.action import KnowledgeSearch
from grokdesk.features.knowledge.search.rights import Rights
from grokdesk.features.knowledge.slack.feed import SlackFeed
from grokdesk.services import Services


def start(services: Services) -> Parts:
    feed = SlackFeed(services)
    db, file, access, chat = services.db, services.manifest_file, services.access, services.chat
    searcher = Searcher(db, file)
    rights = Rights(access, chat.api, chat.me)
    services.directory.on_channel_change.append(rights.forget_channels)
    search = KnowledgeSearch(
        manifest_file=file,
        access=access,
        workspace_url=chat.me.url,
        rights=rights,
        index=Index(db, file),
        searcher=searcher,
        confirmer=feed.confirmer,
        finders=services.finders,
    )
    recent = RecentMessages(services.db, services.manifest_file, feed, services.queue)
    return Parts(
        actions=[search.action()],
        handlers=feed.handlers,
        briefings=[recent.brief],
        on_channel_event=[recent.on_channel_event],  # which passes each on to the feed
        tasks=[
            *feed.tasks,
            partial(expire_messages, db, file),
            partial(scrub_soon, db, file),
            searcher.semantic.run,
            partial(watch_documents, services.db, services.manifest_file),
        ],
    )


FEATURE = Feature(start=start)
