"""The exceptions that cross layers."""

OUR_FAULT = "Something went wrong on my side. Try again; if it repeats, an admin can see my log."


class SetupError(Exception):
    """The operator must fix something. The message says what, and how."""


class ActionError(Exception):
    """An action could not do its work, and did nothing. The model reads the message."""


class Refused(ActionError):
    """The policy does not allow it."""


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


class FileUnreadable(Exception):
    """A file cannot be read. The message, shown after "I could not read NAME: ", says why."""


class StoreUnavailable(Exception):
    """The database cannot be written for now, as when the disk is full."""


class CommitInDoubt(StoreUnavailable):
    """The transaction may have been committed, so it is not safe to retry."""


class TableError(Exception):
    """A table cannot be read or written. The message names the cause, the line and the fix."""
