"""Reads what the bot has sent a person for their colleagues, when they write back beside it."""

import time

from grokdesk.agent.store.threads import Provenance
from grokdesk.db.database import Database, Repository, read_only
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Item, Person, ThreadRef
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.reader import fetch_thread

MAX_MESSAGES = 5
FRESH_SECONDS = 3600
UNANSWERED_SECONDS = 7 * 86400


class RelayedPosts(Repository):
    @read_only
    def recent(self, dm: str) -> list[str]:
        """The timestamps of actions' posts that are fresh, or that no answer has followed."""
        now = time.time()
        # An action's post is owned by "<its call's id>:<a number>".
        newest = self.db.column(
            """select ts from posts as sent where place = ? and complete = 1 and created_at > ?
               and exists (select 1 from calls where calls.id = substr(sent.owner, 1, 32))
               and (created_at > ? or not exists (
                   select 1 from posts where posts.id > sent.id and posts.place like ?
                       and posts.owner like 'reply:%'))
               order by id desc limit ?""",
            *(str(ThreadRef(dm)), now - UNANSWERED_SECONDS, now - FRESH_SECONDS),
            *(f"{dm}:%", MAX_MESSAGES),
        )
        return newest[::-1]


async def read_relayed(db: Database, chat: SlackChat, dm: str, reader: Person) -> list[Item]:
    """Those messages, for a new thread. One with internal data marks it."""
    items, wording = [], chat.reader.wording(reader)
    for ts in await RelayedPosts(db).recent(dm):
        try:
            thread = await fetch_thread(chat.api, ThreadRef(dm, ts))
        except (ChatRefused, ChatUnavailable):
            continue
        is_marked = await Provenance(db).any_marked([], [ts])
        for message in await chat.reader.unforgotten([m for m in thread[:1] if m.is_relayed]):
            text = await wording.wrote(message, ", earlier in this direct message")
            sources = (message.id, *message.scopes)
            items.append(Item("user", text, message.author, private=is_marked, copy_of=sources))
    return items
