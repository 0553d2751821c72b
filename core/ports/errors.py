"""The errors that adapters raise."""


class SetupError(Exception):
    """The operator must change something. The message is a sentence that gives the fix."""


class RateLimitedError(Exception):
    """Nothing was done, and the same call will work later. Not a failure."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"rate limited for {seconds:g} s")
        self.seconds = seconds


class UndeliverableError(Exception):
    """A definite refusal. Any other error from a sender leaves it open whether the message arrived."""

    def __init__(self, reason: str, *, gone: bool = False, no_access: bool = False) -> None:
        super().__init__(reason)
        self.gone = gone
        """The thread or message was deleted, or the person cannot be reached there."""
        self.no_access = no_access
        """The bot is out of the channel, the channel is archived, or a permission is missing.

        The operator can mend that, so this is the one refusal after which trying again can help.
        """


class UnavailableError(Exception):
    """A model or a back end cannot answer now. The message is for staff, and holds no secret."""


class NotSentError(UnavailableError):
    """The call certainly never reached the back end."""


class BadFileError(Exception):
    """A file cannot be imported. The message is for the operator, with a line for each problem."""
