"""Finding a file by its name, among those shared in one thread."""

from contextlib import suppress

from grokdesk.errors import ChatRefused, FileUnreadable
from grokdesk.records import Json, ThreadRef
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import described
from grokdesk.slack.files import name_of
from grokdesk.slack.reading.messages import fetch_thread
from grokdesk.slack.reading.reader import Reader


async def shared_file(api: SlackApi, reader: Reader, place: ThreadRef, name: str) -> Json:
    """The newest file that the model knows by this name."""
    try:
        messages = await reader.unforgotten(await fetch_thread(api, place))
    except ChatRefused as refusal:
        raise FileUnreadable(f"Slack does not let me read this thread ({refusal.code})") from None
    for file in (file for message in reversed(messages) for file in message.files):
        with suppress(FileUnreadable):
            if name_of(known := await described(api, file)) == name:
                return known
    raise FileUnreadable("no file of that name was shared in this thread")
