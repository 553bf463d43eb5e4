class DeliveryError(Exception):
    """The message was refused. The text says why, for an admin, and holds no secret."""


class Outage(DeliveryError):
    """The destination would take no other message now either."""
