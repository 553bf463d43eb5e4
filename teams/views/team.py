from functools import partial
from typing import TypeVar

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from fieldkit.errors import UserError
from teams import invitations, membership
from teams.access import memberships_of, require_role, team_view
from teams.addresses import with_team
from teams.forms import InvitationForm, NewTeamForm, RolesForm, TeamForm
from teams.http import set_back_url
from teams.links import RepeatError
from teams.models import Member, Role

PAGE_SIZE = 100

F = TypeVar("F", bound=Form)


@team_view()
def team(request: HttpRequest, member: Member) -> HttpResponse:
    return _team_page(request, member)


def _team_page(request: HttpRequest, member: Member, **invalid_forms: Form) -> HttpResponse:
    team = member.team
    members = team.members.select_related("user").order_by("-is_active", "user__name", "pk")
    context = {
        "page": Paginator(members, PAGE_SIZE).get_page(request.GET.get("page")),
        "memberships": memberships_of(request),
        "reviewers": members.filter(is_active=True, is_reviewer=True).count(),
        "invitations": invitations.open_invitations(timezone.now()).filter(team=team).order_by("email"),
        "invitation_form": InvitationForm(initial={"seen": partial(invitations.ledger_position, team.pk)}),
        "team_form": TeamForm(
            initial={"name": team.name, "quorum": team.quorum, "seen": membership.describe_team(team)}
        ),
    }
    return render(request, "teams/team.html", context | invalid_forms)


@team_view(Role.ADMIN)
def found_team(request: HttpRequest, member: Member) -> HttpResponse:
    form = NewTeamForm(request.POST or None)
    if form.is_valid():
        try:
            founder = membership.found_another_team(member, form.cleaned_data["name"], timezone.now())
        except UserError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"You are now in {founder.team.name}. Invite its people here.")
            return redirect(with_team(reverse("teams:team"), founder.team_id))
    return render(request, "teams/found.html", {"form": form})


@require_POST
@team_view(Role.ADMIN)
def change_team(request: HttpRequest, member: Member) -> HttpResponse:
    form = TeamForm(request.POST)
    if form.is_valid():
        try:
            membership.change_team(member, now=timezone.now(), **form.cleaned_data)
        except UserError as error:
            member.team.refresh_from_db()
            theirs = {name: getattr(member.team, name) for name in ("name", "quorum")}
            untouched = {name: value for name, value in theirs.items() if name not in form.changed_data}
            initial = {form[name].html_initial_name: value for name, value in theirs.items()}
            form = _with_conflict(form, error, seen=membership.describe_team(member.team), **untouched, **initial)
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
        except RepeatError as error:
            form = _with_conflict(form, error, seen=invitations.ledger_position(member.team_id))
        except UserError as error:
            form.add_error("email", str(error))
        else:
            # No redirect: carrying the link to another page would mean storing it.
            mailed = invitations.mail_invitation(invitation, link) if settings.SENDS_MAIL else None
            return render(request, "teams/invited.html", {"invitation": invitation, "link": link, "mailed": mailed})
    return _team_page(request, member, invitation_form=form)


@require_POST
@team_view()
def revoke_invitation(request: HttpRequest, member: Member, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(member.team.invitations, pk=invitation_id)
    set_back_url(request, reverse("teams:team"))
    invitations.revoke(member, invitation, timezone.now())
    messages.success(request, f"The link for {invitation.email} no longer works.")
    return redirect("teams:team")


@team_view()
def roles(request: HttpRequest, member: Member, member_id: int) -> HttpResponse:
    person = get_object_or_404(member.team.members.select_related("user"), pk=member_id)
    require_role(member, Role.ADMIN)
    form = RolesForm(request.POST or None, initial={"roles": person.roles, "seen": membership.describe_member(person)})
    if form.is_valid():
        try:
            membership.change_roles(member, person, now=timezone.now(), **form.cleaned_data)
        except UserError as error:
            merged = _merge_roles(person, **form.cleaned_data)
            form = _with_conflict(form, error, seen=membership.describe_member(person), roles=merged)
        else:
            messages.success(request, f"{person.name} is now {membership.describe_member(person)}.")
            return redirect("teams:team")
    return render(request, "teams/member.html", {"person": person, "form": form})


@require_POST
@team_view()
def deactivate(request: HttpRequest, member: Member, member_id: int) -> HttpResponse:
    person = get_object_or_404(member.team.members, pk=member_id)
    set_back_url(request, reverse("teams:team"))
    membership.deactivate(member, person, timezone.now())
    messages.success(request, f"{person.name} is deactivated.")
    if person == member and (others := [other for other in memberships_of(request) if other != member]):
        return redirect(with_team(reverse("decisions"), others[0].team_id))
    return redirect("teams:team")


def _merge_roles(person: Member, roles: list[Role], seen: str) -> list[Role]:
    """The person's present roles, with the boxes that this admin changed."""
    if not person.is_active:
        return roles
    changed = {role for role in Role if (role in roles) != (role in seen.split(", "))}
    return [role for role in Role if (role in roles if role in changed else person.holds(role))]


def _with_conflict(form: F, error: UserError, **present: object) -> F:
    """The same input with the error on it, and the `present` state, so that sending it again undoes nothing unseen."""
    again = type(form)(form.cleaned_data | present)
    again.add_error(None, str(error))
    return again
