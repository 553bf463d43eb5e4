from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from boundary.ids import is_id
from teams.access import team_view
from teams.models import Member
from teams.notices import mark_read

PAGE_SIZE = 50


@team_view()
def inbox(request: HttpRequest, member: Member) -> HttpResponse:
    notices = member.notices.order_by("-pk")
    page = Paginator(notices, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "teams/inbox.html", {"page": page, "newest": notices.values_list("pk", flat=True).first})


@team_view()
def open_notice(request: HttpRequest, member: Member, notice_id: int) -> HttpResponse:
    notice = get_object_or_404(member.notices, pk=notice_id)
    mark_read(member.notices.filter(pk=notice.pk), timezone.now())
    return HttpResponseRedirect(notice.path)


@require_POST
@team_view()
def read_all(request: HttpRequest, member: Member) -> HttpResponse:
    notices = member.notices.all()
    if is_id(newest := request.POST.get("newest", "")):
        notices = notices.filter(pk__lte=int(newest))  # notices that arrived after the page loaded stay unread
    mark_read(notices, timezone.now())
    return redirect("teams:inbox")
