"""What every request passes through for the operator's sake."""

from teams.middleware import Handler


def observed(get_response: Handler) -> Handler:
    return get_response


def storable_text(get_response: Handler) -> Handler:
    return get_response
