"""Counting attempts against the limits that `ACCOUNT_RATE_LIMITS` names.

allauth exports these two functions but does not document them, so only this module imports them.
`consume` counts an attempt and returns whether it is allowed. `clear` resets the count.
"""

from allauth.core.ratelimit import clear, consume

__all__ = ["clear", "consume"]
