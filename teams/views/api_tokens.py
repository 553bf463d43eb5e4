from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from fieldkit.errors import UserError
from teams import tokens
from teams.access import team_view
from teams.credentials import confirm_identity
from teams.forms import TokenForm
from teams.links import RepeatError
from teams.models import Member

PAGE_SIZE = 50


@team_view()
def token_list(request: HttpRequest, member: Member) -> HttpResponse:
    now = timezone.now()
    form = TokenForm(request.POST or None, member)
    if form.is_valid():
        try:
            # Also checked first, or a reload would only be told that its two-step code is spent.
            tokens.refuse_repeat(member, form.cleaned_data["name"], form.cleaned_data["seen"])
            confirm_identity(request)  # a token outlives the session, so a stolen session must not be enough
            token, secret = tokens.create_token(member, now=now, **form.cleaned_data)
        except RepeatError as error:
            form = TokenForm(form.cleaned_data | {"seen": tokens.latest_token_id(member)}, member)
            form.add_error(None, str(error))
        except UserError as error:
            form.add_error(None, str(error))
        else:
            # No redirect: carrying the secret to another page would mean storing it.
            return render(request, "teams/token.html", {"token": token, "secret": secret, "url": settings.BASE_URL})
    listed = member.team.tokens.select_related("maker__user").annotate(works=Q(revoked_at=None, expires_at__gt=now))
    page = Paginator(listed.order_by("-works", "-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "teams/tokens.html", {"page": page, "form": form})


@require_POST
@team_view()
def revoke(request: HttpRequest, member: Member, token_id: int) -> HttpResponse:
    token = get_object_or_404(member.team.tokens, pk=token_id)
    tokens.revoke(member, token, timezone.now())
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("teams:tokens")
