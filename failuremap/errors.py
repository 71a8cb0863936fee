"""Faults that stop a whole command. A fault of one record is a finding instead."""


class FailureMapError(Exception):
    """The base of the errors that this package raises on purpose."""


class InputError(FailureMapError):
    """The request cannot be met: a bad option, an unknown id, or paths that hold no record."""


class SandboxError(FailureMapError):
    """Scripts cannot be confined or started on this machine."""


class RefusedError(FailureMapError):
    """A file that was to become a record is faulty. Unlike `InputError`, this is not a usage error."""
