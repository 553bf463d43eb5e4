from django.http import HttpRequest


class NotConfirmed(Exception):
    """The person did not prove who they are. The message says why."""


def confirm_identity(request: HttpRequest) -> None:
    """Check the credentials posted with `teams/credentials.html`, as signing asks each time."""
    if not request.user.check_password(request.POST.get("password", "")):
        raise NotConfirmed("That password is not right.")
