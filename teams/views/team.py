from typing import TypeVar

from django.conf import settings
from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from boundary.paging import page_of
from fieldkit.errors import UserError
from teams import invitations, membership
from teams.access import require, team_view
from teams.forms import InvitationForm, NewTeamForm, RolesForm, TeamForm
from teams.models import Member, Role

F = TypeVar("F", bound=Form)


@team_view()
def team(request: HttpRequest, member: Member) -> HttpResponse:
    return _team_page(request, member)


def _team_page(request: HttpRequest, member: Member, **refused: Form) -> HttpResponse:
    team = member.team
    members = team.members.select_related("user").order_by("-is_active", "user__name", "pk")
    context = {
        "page": page_of(request, 100, members),
        "memberships": Member.of(member.user_id),
        "reviewers": members.filter(is_active=True, is_reviewer=True).count(),
        "invitations": invitations.open_invitations(timezone.now()).filter(team=team).order_by("email"),
        "invitation_form": InvitationForm(),
        "team_form": TeamForm(initial={"name": team.name, "quorum": team.quorum, "seen": membership.set_up(team)}),
    }
    return render(request, "teams/team.html", context | refused)


@team_view(Role.ADMIN)
def found(request: HttpRequest, member: Member) -> HttpResponse:
    form = NewTeamForm(request.POST or None)
    if form.is_valid():
        try:
            founder = membership.found_another_team(member, form.cleaned_data["name"], timezone.now())
        except UserError as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"You are now in {founder.team.name}. Invite its people here.")
            return redirect("teams:team")
    return render(request, "teams/found.html", {"form": form})


@require_POST
@team_view(Role.ADMIN)
def change_team(request: HttpRequest, member: Member) -> HttpResponse:
    form = TeamForm(request.POST)
    if form.is_valid():
        try:
            membership.change_team(member, now=timezone.now(), **form.cleaned_data)
        except UserError as refusal:
            member.team.refresh_from_db()
            form = _asking_again(form, refusal, membership.set_up(member.team))
        else:
            messages.success(request, "The team's settings are saved.")
            return redirect("teams:team")
    return _team_page(request, member, team_form=form)


@require_POST
@team_view(Role.ADMIN)
def invite(request: HttpRequest, member: Member) -> HttpResponse:
    form = InvitationForm(request.POST)
    if form.is_valid():
        try:
            invitation, link = invitations.invite(member, now=timezone.now(), **form.cleaned_data)
        except UserError as refusal:
            form.add_error("email", str(refusal))
        else:
            # No redirect: carrying the link to another page would mean storing it.
            mailed = invitations.mail(invitation, link) if settings.SENDS_MAIL else None
            return render(request, "teams/invited.html", {"invitation": invitation, "link": link, "mailed": mailed})
    return _team_page(request, member, invitation_form=form)


@require_POST
@team_view()
def revoke_invitation(request: HttpRequest, member: Member, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(member.team.invitations, pk=invitation_id)
    try:
        invitations.revoke(member, invitation, timezone.now())
        messages.success(request, f"The link for {invitation.email} no longer works.")
    except UserError as refusal:
        messages.error(request, str(refusal))
    return redirect("teams:team")


@team_view()
def roles(request: HttpRequest, member: Member, member_id: int) -> HttpResponse:
    person = get_object_or_404(member.team.members.select_related("user"), pk=member_id)
    require(member, Role.ADMIN)
    form = RolesForm(request.POST or None, initial={"roles": person.roles, "seen": membership.standing(person)})
    if form.is_valid():
        try:
            membership.change_roles(member, person, now=timezone.now(), **form.cleaned_data)
        except UserError as refusal:
            form = _asking_again(form, refusal, membership.standing(person))
        else:
            messages.success(request, f"{person.name} is now {membership.standing(person)}.")
            return redirect("teams:team")
    return render(request, "teams/member.html", {"person": person, "form": form})


@require_POST
@team_view()
def deactivate(request: HttpRequest, member: Member, member_id: int) -> HttpResponse:
    person = get_object_or_404(member.team.members, pk=member_id)
    try:
        membership.deactivate(member, person, timezone.now())
        messages.success(request, f"{person.name} is deactivated.")
    except UserError as refusal:
        messages.error(request, str(refusal))
    return redirect("teams:team")


def _asking_again(form: F, refusal: UserError, seen: str) -> F:
    """The same input with the refusal on it. Its sender has now seen the present state, so may save over it."""
    again = type(form)(form.cleaned_data | {"seen": seen})
    again.add_error(None, str(refusal))
    return again
