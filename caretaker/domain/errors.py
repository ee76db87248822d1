"""Expected failures, named for what should happen next. Each message gives the cause and the cure."""

import errno


class CaretakerError(Exception):
    """Shown to the user as one line, without a traceback."""


class InputError(CaretakerError):
    """The issue or file that was given cannot be used."""


class SetupError(CaretakerError):
    """A setting, key or config file is wrong. Trying again will not help until someone mends it."""


class SettingsError(SetupError):
    """A variable or config file is wrong on its face, before any service has been asked."""


class TriageFailed(CaretakerError):
    """This attempt gave no result that can be trusted."""


class RequestRejected(TriageFailed):
    """The model's server would not take a request. If it takes none, the set-up is wrong and `cure` applies."""

    def __init__(self, message: str, cure: str) -> None:
        super().__init__(message)
        self.cure = cure


class PromptFailed(TriageFailed):
    """The model works, but not on this text."""


class Stalled(PromptFailed):
    """The model gives this issue no answer, though it answers a test. The issue waits alone, a few times."""


class Unavailable(CaretakerError):
    """A service is down or over its limit. The work waits and uses up no attempt."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ModelUnavailable(Unavailable):
    """The model is down or out of quota, so every other issue should wait too."""


class NoAnswer(ModelUnavailable):
    """The model's server failed or timed out. Unlike a limit, that can be one request's doing."""


class OverCap(Unavailable):
    """A daily cap on triage is reached."""


class RateLimited(Unavailable):
    """GitHub has said when to come back."""


class Undeliverable(CaretakerError):
    """This action can never be applied. The others still can."""


class Held(Undeliverable):
    """The ready event is kept back until a maintainer approves it."""


class IssueGone(Undeliverable):
    """The issue was closed, locked, deleted or transferred, which ends all of its actions."""


class IssueClosed(IssueGone):
    """The issue is closed or locked. Its actions are taken up again if that is undone."""


class NotFound(IssueGone):
    """GitHub answered 404, as it also does in passing, and for a token that has lost sight of the repository."""


def no_room_for(place: object) -> str:
    return f"There is no room for {place}: the disk is full, or a limit on its use is reached. Free some space."


def describe(error: BaseException) -> str:
    """One line for a log or a record."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return no_room_for(error.filename or "the output")
    if isinstance(error, FileExistsError | NotADirectoryError):
        return f"Cannot use {error.filename}: a file is where a folder should be. Choose another path."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    text = str(error) if isinstance(error, CaretakerError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())
