"""The exceptions that cross layers."""

OUR_FAULT = "Something went wrong on my side. Try again; if it repeats, an admin can see my log."
NO_ACTIONS_FOR_GUESTS = "Guests get answers, but no actions."

_CHAT_REFUSALS = {
    "channel_not_found": "the channel is gone, or I am not in it",
    "not_in_channel": "I am not in that channel, so invite me there",
    "is_archived": "the channel is archived",
    "thread_not_found": "the thread is gone",
    "invalid_thread_ts": "the thread is gone",
    "message_not_found": "the message is gone",
    "user_not_found": "there is no such person",
    "user_disabled": "that person's account is deactivated",
    "cannot_dm_bot": "an app takes no direct messages",
    "messages_tab_disabled": "my direct messages are switched off, so ask an admin",
    "missing_scope": "I lack a permission, so ask an admin to update my Slack app",
    "restricted_action": "the workspace's or the channel's settings forbid it",
    "access_denied": "the workspace's or the channel's settings forbid it",
    "file_uploads_disabled": "files are switched off in this workspace",
    "storage_limit_reached": "the workspace has no room for more files",
    "msg_too_long": "the message is too long",
    "msg_blocks_too_long": "the message is too long",
    "invalid_blocks": "it could not show the message",
}


class SetupError(Exception):
    """The operator must fix something. The message says what, and how."""


class ActionError(Exception):
    """An action could not do its work, and did nothing. The model reads the message."""


class Refused(ActionError):
    """The policy does not allow it."""


class NoCanvas(ActionError):
    """Nobody was given a canvas. The message says why, in words for the thread."""


class OutcomeUnknown(Exception):
    """An effect may or may not have happened, and there is no way to find out."""


class ModelError(Exception):
    """A model request failed. The message is for the thread, and says what to do."""


class ModelBusy(ModelError):
    """A rate limit or an outage: the same request may work in a moment."""


class RateLimited(ModelBusy):
    """The provider's rate limit was reached."""


class Unreachable(ModelBusy):
    """There was no connection, so nothing was sent."""


class NoResponse(ModelBusy):
    """The request was sent, and nothing came in the time allowed. It may be billed."""


class TooLargeToStore(ModelError):
    """The provider cannot keep this response, so the request must go unstored."""


class ModelRejected(ModelError):
    """The question itself was refused, so it must not be sent again with the next one."""


class ContentRefused(ModelRejected):
    """The provider's safety checks refused the request, which has a fee."""


class AttachmentRefused(ModelRejected):
    """The provider could not take an image or a file in the request."""


class FunctionRefused(ModelRejected):
    """The provider could not take the name or the schema of a function on offer."""

    identifiers: frozenset[str] = frozenset()  # words in the error that may be the function's name


class ToolRefused(FunctionRefused):
    """The provider could not use one of the tools that it runs itself."""

    kind = ""  # such as "mcp"


class ContextFull(ModelRejected):
    """The thread no longer fits in the model's window."""


class ChainLost(ModelError):
    """The provider no longer has the stored response that this request continues."""


class BatchClosed(ModelError):
    """The batch was cancelled, so it takes no more requests."""


class ChatUnavailable(Exception):
    """The chat service is out of reach for now, so the work is tried again later."""


class ChatRefused(Exception):
    """The chat service refused a call, and a retry will not help."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    @property
    def reason(self) -> str:
        """The code in words, for people to read after "Slack refused: "."""
        code = "restricted_action" if self.code.startswith("restricted_action") else self.code
        return _CHAT_REFUSALS.get(code, "an admin can find the reason in my log")


class FileUnreadable(Exception):
    """A file cannot be read. The message, shown after "I could not read NAME: ", says why."""


class StoreUnavailable(Exception):
    """The database cannot be written for now, as when the disk is full."""


class CommitInDoubt(StoreUnavailable):
    """The transaction may have been committed, so it is not safe to retry."""


class TableError(Exception):
    """A table cannot be read or written. The message names the cause, the line and the fix."""
