"""The package's exceptions. Failures of the operating system are `OSError`."""


class Error(Exception):
    """The base of shardlens's own exceptions."""


class UsageError(Error, ValueError):
    """The arguments ask for something impossible."""


class LockedError(UsageError):
    """Another process is writing the dataset."""


class DataError(Error):
    """Source files are bad, or data cannot be used as asked."""


class BadFilesError(DataError):
    """Source files could not be packed. `files` has the `path` and `cause` of each."""

    def __init__(self, message: str, files: list[dict[str, str]] | None = None) -> None:
        super().__init__(message)
        self.files = files or []


class DamagedError(DataError):
    """A file of a dataset is not what was written."""


class DeviceError(Error, RuntimeError):
    """The requested device is not there."""


class WorkerError(Error, RuntimeError):
    """A process that runs Python steps has died, or raised what cannot be handed over."""


class PackWarning(UserWarning):
    """Something in the source was left out, or may have been read otherwise than meant."""
