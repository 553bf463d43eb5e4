from allauth.account.views import logout
from django.urls import include, path

from teams.views import account, api_tokens, auth, inbox, sign_on, team, two_step

team_patterns = [
    path("start/<token>/", auth.first_start, name="first_start"),
    path("join/<token>/", auth.join, name="join"),
    path("recover/<token>/", auth.recover, name="recover"),
    path("login/reset/", auth.reset, name="reset"),
    path("login/sso/", sign_on.start, name="sso"),
    path("login/sso/callback/", sign_on.callback, name="sso_callback"),
    path("account/", account.account, name="account"),
    path("account/password/", account.password, name="password"),
    path("account/two-step/", two_step.manage, name="two_step"),
    path("account/two-step/on/", two_step.turn_on, name="two_step_on"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/read/", inbox.read_all, name="read_all"),
    path("inbox/<int:notice_id>/", inbox.open_notice, name="notice"),
    path("team/", team.team, name="team"),
    path("team/new/", team.found_team, name="found"),
    path("team/settings/", team.change_team, name="change_team"),
    path("team/invitations/", team.invite, name="invite"),
    path("team/invitations/<int:invitation_id>/revoke/", team.revoke_invitation, name="revoke_invitation"),
    path("team/members/<int:member_id>/", team.roles, name="roles"),
    path("team/members/<int:member_id>/deactivate/", team.deactivate, name="deactivate"),
    path("team/tokens/", api_tokens.token_list, name="tokens"),
    path("team/tokens/<int:token_id>/revoke/", api_tokens.revoke, name="revoke_token"),
]

urlpatterns = [
    # allauth looks its routes up by these names. The rest of its routes, sign-up among them, are left out.
    path("login/", auth.login, name="account_login"),
    path("login/code/", auth.second_step, name="mfa_authenticate"),
    path("logout/", logout, name="account_logout"),
    path("", include((team_patterns, "teams"))),
]
