from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from fieldkit.errors import UserError
from fieldkit.wording import counted
from outbox import channels, delivery, mail, tasks
from outbox.errors import DeliveryError
from outbox.forms import ChannelForm
from outbox.models import Channel
from outbox.reminders import REMIND_EVERY
from teams.access import team_view
from teams.credentials import confirm_identity
from teams.models import Member, Role

PAGE_SIZE = 25


@team_view()
def notice_settings(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method == "POST":
        mail.set_wants_mail(member, wanted=request.POST.get("mail") == "on")
        return redirect("outbox:settings")
    return _settings_page(request, member, ChannelForm())


def _settings_page(request: HttpRequest, member: Member, form: ChannelForm) -> HttpResponse:
    context: dict[str, object] = {
        "sends_mail": settings.SENDS_MAIL,
        "wants_mail": mail.wants_mail(member),
        "days": REMIND_EVERY.days,
    }
    if member.is_admin:
        failed = delivery.failed_messages(member.team_id).select_related("member__user", "channel").defer("subjects")
        failures = Count("messages", filter=Q(messages__failed_at__isnull=False))
        context |= {
            "form": form,
            "channels": member.team.channels.annotate(failures=failures).order_by("name"),
            "page": Paginator(failed.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page")),
        }
    return render(request, "outbox/settings.html", context)


@require_POST
@team_view(Role.ADMIN)
def add_channel(request: HttpRequest, member: Member) -> HttpResponse:
    form = ChannelForm(request.POST)
    if form.is_valid():
        try:
            confirm_identity(request)  # a channel outlives the session, so a stolen session must not be enough
            channel, secret = channels.add(member, now=timezone.now(), **form.cleaned_data)
        except UserError as error:
            form.add_error(None, str(error))
        else:
            if secret:  # no redirect: carrying the secret to another page would mean storing it in the clear
                return render(request, "outbox/secret.html", {"channel": channel, "secret": secret})
            messages.success(request, f"Added “{channel.name}”. Send it a test to see that it works.")
            return redirect("outbox:settings")
    return _settings_page(request, member, form)


@require_POST
@team_view()
def try_channel(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, team=member.team_id, pk=pk)
    try:
        channels.send_test(member, channel, timezone.now())
    except DeliveryError as error:
        messages.error(request, f"The test did not reach “{channel.name}”. {error}")
    else:
        messages.success(request, f"“{channel.name}” accepted the test message.")
    return redirect("outbox:settings")


@require_POST
@team_view()
def remove_channel(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, team=member.team_id, pk=pk)
    channels.remove(member, channel, timezone.now())
    messages.success(request, f"Removed “{channel.name}”.")
    return redirect("outbox:settings")


@require_POST
@team_view(Role.ADMIN)
def retry(request: HttpRequest, member: Member) -> HttpResponse:
    count = delivery.retry(member, timezone.now())
    transaction.on_commit(tasks.send_due, robust=True)
    if count:
        messages.success(request, f"Trying {counted(count, 'message')} again. Any that get through leave this page.")
    else:
        messages.info(request, "No message is waiting for another try.")
    return redirect("outbox:settings")
