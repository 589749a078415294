"""What can go wrong with a live experiment, in kinds that a caller can act on."""

from regretless._core.errors import InputError


class UnknownUnitError(InputError):
    """A reward names a unit that was never assigned."""


class ConflictingRewardError(InputError):
    """A reward contradicts one that is already recorded."""


class StoreError(OSError):
    """The store cannot be reached or written. The call took effect wholly or not at all.

    `temporary` is False if trying again cannot help, as with a wrong password or a damaged file.
    """

    temporary = True
