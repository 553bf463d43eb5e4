from django.conf import settings

from teams.addresses import with_team


def team_url(path: str, team_id: int) -> str:
    """The address of a page, which opens in that team even for someone who was last in another."""
    return settings.BASE_URL + with_team(path, team_id)
