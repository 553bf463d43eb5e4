from urllib.parse import urlsplit

from django.conf import settings

from teams.access import TEAM_PARAMETER


def team_url(path: str, team_id: int) -> str:
    """The address of a page, which opens in that team even for someone who was last in another."""
    url = urlsplit(settings.BASE_URL + path)
    return url._replace(query="&".join(filter(None, [url.query, f"{TEAM_PARAMETER}={team_id}"]))).geturl()
