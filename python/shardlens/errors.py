"""The package's exceptions. Failures of the operating system are `OSError`."""


class Error(Exception):
    """The base of shardlens's own exceptions."""


class UsageError(Error, ValueError):
    """The arguments ask for something impossible."""


class DataError(Error):
    """Source files are bad, or data cannot be used as asked."""


class DamagedError(DataError):
    """A file of a dataset is not what was written."""


class DeviceError(Error, RuntimeError):
    """The requested device is not there."""
