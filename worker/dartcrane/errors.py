"""Everything that dartcrane raises. A bad job in a batch is not an exception but an outcome."""


class DartcraneError(Exception):
    """The root of all of them. `exit_code` is what the command line ends with."""

    exit_code = 2

    def __init__(self, message: str, *, option: str | None = None) -> None:
        """`option` is the one that would settle it, such as `sheet`. Each interface spells it its own way."""
        super().__init__(message)
        self.option = option

    def with_option(self) -> str:
        """The message as the command line words it, and so do outcomes and statuses."""
        if self.option is None:
            return str(self)
        return f"{self}; use --{self.option}"


class InvalidJobError(DartcraneError, ValueError):
    """A job that was scored directly breaks the rules."""

    exit_code = 1

    def __init__(self, message: str, code: str = "malformed", field: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field


class SettingsError(DartcraneError):
    """A setting has a value that cannot work."""


class InputError(DartcraneError):
    """The input as a whole cannot be read as jobs."""


class InputTooLargeError(InputError):
    """The input is past a limit of size."""


class FileAccessError(InputError):
    """A file has changed or vanished since it was listed, or may not be touched. Its batch cannot go on."""


class OutputError(DartcraneError):
    """The outcomes cannot be written."""


class KeyConflictError(DartcraneError):
    """The key already names a batch with other content."""


class StorageUnavailableError(DartcraneError):
    """The storage that holds a file does not answer, or asks us to wait."""


class BusyError(DartcraneError):
    """Too many single jobs are waiting already."""

    exit_code = 3


class RedisUnavailableError(DartcraneError):
    """Redis cannot be used."""

    exit_code = 3


class RedisFullError(RedisUnavailableError):
    """Redis has no room."""


class RedisUnsuitableError(RedisUnavailableError):
    """Redis answers, but waiting will not help: it refuses us, or cannot be trusted with a batch."""


class UnknownBatchError(DartcraneError):
    """The batch never existed, has expired, or was lost by Redis."""

    exit_code = 4


class NewerFormatError(DartcraneError):
    """The batch was stored by a later release."""


class NotFinishedError(DartcraneError):
    """The batch did not reach its end."""

    exit_code = 5


class WaitTimeoutError(NotFinishedError, TimeoutError):
    """The time to wait is up. The batch goes on."""


class BatchCancelledError(NotFinishedError):
    """The batch was cancelled. Its outcomes so far stay readable."""
