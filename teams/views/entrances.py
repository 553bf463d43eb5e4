"""The pages that need no session: login, and those behind a one-time link."""

from collections.abc import Callable
from functools import wraps

from allauth.account.views import LoginView
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from teams import accounts, invitations, setup
from teams.forms import FirstStartForm, JoinForm, LoginForm, NewPasswordForm
from teams.links import DeadLink
from teams.membership import Refused, new_user
from teams.models import Member, User

LinkView = Callable[[HttpRequest, str], HttpResponse]

login = LoginView.as_view(form_class=LoginForm, extra_context={"awaits_first_start": setup.awaits_first_start})


def behind_a_link(view: LinkView) -> LinkView:
    @login_not_required
    @wraps(view)
    def checked(request: HttpRequest, token: str) -> HttpResponse:
        try:
            return view(request, token)
        except DeadLink as reason:
            return render(request, "teams/dead_link.html", {"reason": reason}, status=404)

    return checked


@behind_a_link
def first_start(request: HttpRequest, token: str) -> HttpResponse:
    setup.find_first_start(token)
    form = FirstStartForm(request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        founder = new_user(data["email"], data["name"], data["new_password"])
        return _welcome(request, setup.start(token, data["team"], founder, timezone.now()))
    return render(request, "teams/first_start.html", {"form": form})


@behind_a_link
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find(token, timezone.now())
    account = invitations.account_of(invitation)
    form = JoinForm(request.POST or None, User(email=invitation.email))
    joiner = None
    if account is None and form.is_valid():
        joiner = new_user(invitation.email, form.cleaned_data["name"], form.cleaned_data["new_password"])
    elif account == request.user and request.method == "POST":
        joiner = account
    if joiner:
        try:
            return _welcome(request, invitations.accept(token, joiner, timezone.now()))
        except Refused as refusal:
            messages.error(request, str(refusal))
    return render(request, "teams/join.html", {"invitation": invitation, "account": account, "form": form})


@behind_a_link
def recover(request: HttpRequest, token: str) -> HttpResponse:
    member = accounts.recovering(token)
    form = NewPasswordForm(request.POST or None, member.user)
    if form.is_valid():
        accounts.change_password(member, form.cleaned_data["new_password"], timezone.now())
        return _welcome(request, member)
    return render(request, "teams/recover.html", {"form": form, "owner": member.user})


def _welcome(request: HttpRequest, member: Member) -> HttpResponse:
    auth.login(request, member.user)
    messages.success(request, f"Welcome to {member.team.name}.")
    return redirect("/")
