from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import PermissionDenied
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from teams import accounts
from teams.access import memberships_of, team_view
from teams.credentials import IdentityError, confirm_identity
from teams.forms import DisplayNameForm, NewPasswordForm
from teams.models import Member


@team_view()
def account(request: HttpRequest, member: Member) -> HttpResponse:
    form = DisplayNameForm(request.POST or None, initial={"name": member.name})
    if form.is_valid():
        accounts.rename(member.user, form.cleaned_data["name"], timezone.now())
        messages.success(request, "Your name is saved.")
        return redirect("teams:account")
    return _account_page(request, member, form, NewPasswordForm())


@require_POST
@team_view()
def password(request: HttpRequest, member: Member) -> HttpResponse:
    if settings.DEMO:
        raise PermissionDenied("Passwords cannot be changed in the demo.")
    if not member.user.uses_password:
        raise PermissionDenied(f"You sign in with {settings.OIDC_NAME}, and have no password here.")
    form = NewPasswordForm(request.POST, member.user)
    try:
        if form.is_valid():  # first, so that a typo does not use up a two-step code
            confirm_identity(request)
    except IdentityError as error:
        form.add_error(None, str(error))
    if form.is_valid():
        accounts.change_password(member.user, form.cleaned_data["new_password"], timezone.now())
        update_session_auth_hash(request, member.user)
        messages.success(request, "Your password is changed, and you are signed out everywhere else.")
        return redirect("teams:account")
    return _account_page(request, member, DisplayNameForm(initial={"name": member.name}), form)


def _account_page(request: HttpRequest, member: Member, name_form: Form, password_form: Form) -> HttpResponse:
    context = {"name_form": name_form, "password_form": password_form, "memberships": memberships_of(request)}
    return render(request, "teams/account.html", context)
