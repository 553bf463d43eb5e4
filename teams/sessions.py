"""Django's database sessions, with the query that every page makes prepared."""

from datetime import datetime

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from boundary.queries import prepared


@prepared
def _live(key: str, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        found = _live((self.session_key or "").replace("\0", ""), timezone.now())
        if not found:
            self._session_key = None
        return found[0] if found else None
