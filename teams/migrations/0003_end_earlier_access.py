from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def end_earlier_access(apps: Apps, schema_editor: object) -> None:
    """End the sessions of those who are deactivated, and the invitations that could undo a removal."""
    members, users, invitations = (apps.get_model("teams", name).objects for name in ("Member", "User", "Invitation"))
    deactivations = apps.get_model("ledger", "Entry").objects.filter(action="member.deactivated")
    now = timezone.now()
    members.filter(is_active=False).update(deactivated_at=now)
    users.exclude(memberships__is_active=True).update(signed_out_at=now)
    invitations.filter(Q(invited_by__is_admin=False) | Q(invited_by__is_active=False)).delete()
    for invitation in invitations.all():
        if member := members.filter(team=invitation.team_id, user__email=invitation.email).first():
            since = deactivations.filter(at__gte=invitation.expires_at - timedelta(days=7))
            if member.is_active or since.filter(team_id=member.team_id, subject=f"member:{member.pk}").exists():
                invitation.delete()


class Migration(migrations.Migration):
    dependencies = [("teams", "0002_ended_access"), ("ledger", "0001_initial")]

    operations = [migrations.RunPython(end_earlier_access, migrations.RunPython.noop)]
