"""The protocols through which the core reaches the model, the chat and the queue."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Protocol

from grokdesk.records import (
    BatchPage,
    BatchStatus,
    Call,
    Channel,
    Completion,
    Excerpt,
    Figure,
    Footer,
    Item,
    Mandate,
    Notice,
    Person,
    Prompt,
    Question,
    Request,
    Step,
    ThreadRef,
    TurnRequest,
    Usage,
)


class Progress(Protocol):
    """Receives an answer as it streams. Neither method blocks or raises."""

    def write(self, text: str) -> None: ...

    def show(self, step: Step) -> None: ...


class NullProgress:
    """The progress of a request whose text nobody watches."""

    def write(self, text: str) -> None: ...

    def show(self, step: Step) -> None: ...


class ModelFiles(Protocol):
    """The files that the model's code made."""

    async def download(self, file_id: str, max_bytes: int) -> bytes:
        """`FileUnreadable` says why it cannot be had."""

    async def delete(self, file_id: str) -> None:
        """Try once to delete the provider's copy."""


class Model(Protocol):
    @property
    def files(self) -> ModelFiles: ...

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        """Make one request, with no retry. Cancelling ends it at the provider too."""

    async def forget(self, response_id: str) -> None:
        """Delete a response that the provider has stored, if it still has it."""


class Batches(Protocol):
    """The provider's Batch API. A batch is known by its id.

    Nothing is retried. ModelBusy is a temporary failure, after which the call may or may not have
    had its effect. Any other ModelError is final.
    """

    async def create(self, name: str) -> str:
        """Make an empty batch. Names need not be unique, so `find` before trying again."""

    async def find(self, name: str) -> str | None:
        """The batch with this name, for when the reply to `create` was lost."""

    async def add(self, batch: str, requests: Sequence[tuple[str, Prompt]]) -> None:
        """Add prompts by id, in as many calls as their size needs. Adding them again is harmless.

        Each prompt holds its whole history, blobs included: nothing is stored or chained.
        Raises BatchClosed once the batch is cancelled.
        """

    async def status(self, batch: str) -> BatchStatus: ...

    async def results(self, batch: str, token: str = "") -> BatchPage:
        """A page of the requests that have ended, in no order. Tokens last for one pass."""

    async def cancel(self, batch: str) -> None:
        """Stop what is pending. Cancelling again is harmless."""


class Reply(Progress, Protocol):
    """The one answer to a request."""

    async def finish(self, footer: Footer) -> None: ...

    async def discard(self) -> None:
        """Delete whatever has been shown."""

    async def aclose(self) -> None:
        """Release resources, finished or not. A later reply to the same request cleans up."""


class Directory(Protocol):
    """Looks up people and channels. Answers may be cached unless `fresh` is set."""

    async def person(self, user: str, *, fresh: bool = False) -> Person: ...

    async def channel(self, channel: str, *, fresh: bool = False) -> Channel: ...

    def expect_channel(self, channel: str) -> None:
        """Start looking a channel up in the background."""

    def note_request(self, request: Request) -> None:
        """Learn what a request says of its own conversation."""

    async def can_afford_fresh(self) -> bool:
        """Whether fresh look-ups of a person and a channel would leave quota for effects."""

    async def find_channel(self, reference: str) -> Channel | None:
        """The channel, as it is now, that a name, an id or a link stands for."""

    async def find_people(self, reference: str) -> list[Person]:
        """The people that a mention, an id, a handle or a name may mean. One is as they are now."""

    async def dm(self, user: str) -> str:
        """The id of the bot's direct messages with a person."""

    async def is_member(self, user: str, channel: str) -> bool: ...

    async def has_guests(self, channel: str, *, fresh: bool = False) -> bool:
        """Whether a guest or an outsider is, or may be, among its members."""

    async def candidates(self, entries: Sequence[str], *, fresh: bool = False) -> list[Person]:
        """The active members whom these names or groups may mean, and the workspace's admins."""

    async def admins(self) -> list[str]:
        """The people to ask when an admin is needed."""


class Chat(Protocol):
    """Reads and posts messages. A method that takes a key is idempotent for that key."""

    async def history(
        self, channel: Channel, reference: str, asker: Person, since: datetime, until: datetime
    ) -> Excerpt:
        """What was said in a channel or, if the reference links to one, in a thread of it."""

    async def find_thread(self, reference: str) -> ThreadRef | None:
        """The thread that a link points into, or None if it is no link to a message."""

    async def post(
        self, key: str, place: ThreadRef, markdown: str, *, on_behalf_of: str = ""
    ) -> None: ...

    async def upload(
        self, key: str, place: ThreadRef, filename: str, content: bytes, alt_text: str = ""
    ) -> None: ...

    async def download(self, place: ThreadRef, filename: str, limit: int) -> bytes:
        """A file that was shared in this thread. `FileUnreadable` says why there is none."""

    async def notify(self, key: str, user: str, notice: Notice) -> None:
        """Send a direct message."""

    async def announce(self, key: str, place: ThreadRef, notice: Notice) -> None: ...

    async def revise(self, key: str, notice: Notice) -> None:
        """Rewrite every notice that was sent with this key."""

    async def whisper(self, request: Request, notice: Notice) -> None:
        """Answer so that only the requester sees it."""

    async def update_card(self, call: Call) -> None:
        """Redraw every copy of a card from its call as it now stands."""

    async def remind(self, call: Call) -> None:
        """Tell each person whom a card waits for, once."""

    async def link_to(self, key: str) -> str:
        """A link to the post or file that was sent with this key, or "" if there is none."""

    def link(self, place: ThreadRef) -> str: ...


class Origin(Protocol):
    """How a turn began, which decides what it reads, and where its reply, files and cards go."""

    is_unattended: bool  # no person has just asked for it
    extra_actions: frozenset[str]  # offered in its turns with no rule in the manifest
    max_delay_seconds: float  # for how long a turn waits out an outage of the model, in the queue

    @property
    def is_by_person(self) -> bool:
        """Whether the request's own user set it off, and not a clock, an app or a webhook."""

    async def mandate(self, request: Request) -> Mandate | None:
        """What limits this turn now, if anything does besides its person's rights."""

    async def read(self, request: Question, asker: Person) -> list[Item]:
        """What the model must be told to understand a request, the question last."""

    async def reply(self, request: TurnRequest, asker: Person, gone: Callable[[], None]) -> Reply:
        """Begin the answer. `gone` is called if there turns out to be nowhere to give it."""

    async def upload(
        self, key: str, place: ThreadRef, filename: str, content: bytes, alt_text: str = ""
    ) -> None: ...

    async def post_chart(self, key: str, place: ThreadRef, figure: Figure) -> bool:
        """Post a chart in the chat's own form. If False, upload a picture under the same key."""

    async def share_canvas(self, key: str, place: ThreadRef, title: str, markdown: str) -> None:
        """Make a canvas for the conversation, and link to it. `NoCanvas` says why not."""

    async def post_card(self, call: Call) -> None: ...

    async def card_expired(self, call_id: str) -> None: ...


# Returns items to put before a question, whatever its origin. Every turn waits for it.
Briefing = Callable[[Question, Person], Awaitable[list[Item]]]


# Whether something passes a search's filters, given its channel, its author and its time.
Fits = Callable[[str, str, float], bool]


class Finder(Protocol):
    """Offers more results to `search_knowledge`, which marks the thread if there are any."""

    async def has_any(self) -> bool:
        """Whether it has anything to search."""

    async def __call__(self, call_id: str, query: str, fits: Fits) -> list[str]:
        """The results that the call's thread may see. It records what the call has copied."""


class Edits(Protocol):
    async def latest(self, request: TurnRequest) -> TurnRequest:
        """Apply the edits that came while a request waited, and return it as it now stands."""


class Queue(Protocol):
    def now(self) -> float:
        """The time by which requests fall due."""

    async def submit(self, request: Request) -> bool:
        """Journal a request and have it handled. False means that its key was already there."""

    def wake(self, request: Request) -> None:
        """Run a request that the caller has already written to the journal."""
