"""The exit statuses, and the faults that stop a whole command. A fault of one record is a finding instead."""

FAILED, USAGE, CANNOT_JUDGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141


class FailureMapError(Exception):
    """The base of the errors that this package raises on purpose."""

    exit_status = CANNOT_JUDGE


class InputError(FailureMapError):
    """The request cannot be met: a bad option, an unknown id, or paths that hold no record."""

    exit_status = USAGE


class SandboxError(FailureMapError):
    """Scripts cannot be confined or started on this machine."""


class RefusedError(FailureMapError):
    """A file that was to become a record is faulty. Unlike `InputError`, this is not a usage error."""

    exit_status = FAILED


class UnjudgedError(FailureMapError):
    """An output was not written, because a fault of the machine kept its records from being judged."""
