from fieldkit.errors import UserError


class DeliveryError(UserError):
    """A message was not delivered. The text is shown to admins, so it must contain no secret."""


class OutageError(DeliveryError):
    """The destination is down, so its other messages would fail too."""
