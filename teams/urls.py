from allauth.account.views import logout
from django.urls import include, path

from teams.views import account, api_tokens, entrances, inbox, team

own = [
    path("start/<token>/", entrances.first_start, name="first_start"),
    path("join/<token>/", entrances.join, name="join"),
    path("recover/<token>/", entrances.recover, name="recover"),
    path("account/", account.account, name="account"),
    path("account/password/", account.password, name="password"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/read/", inbox.read_all, name="read_all"),
    path("inbox/<int:notice_id>/", inbox.open_notice, name="notice"),
    path("team/", team.team, name="team"),
    path("team/settings/", team.change_team, name="change_team"),
    path("team/invitations/", team.invite, name="invite"),
    path("team/invitations/<int:invitation_id>/revoke/", team.revoke_invitation, name="revoke_invitation"),
    path("team/members/<int:member_id>/", team.roles, name="roles"),
    path("team/members/<int:member_id>/deactivate/", team.deactivate, name="deactivate"),
    path("team/tokens/", api_tokens.listing, name="tokens"),
    path("team/tokens/<int:token_id>/revoke/", api_tokens.revoke, name="revoke_token"),
]

urlpatterns = [
    # allauth looks its routes up by these names. The rest of its routes, sign-up among them, are left out.
    path("login/", entrances.login, name="account_login"),
    path("logout/", logout, name="account_logout"),
    path("", include((own, "teams"))),
]
