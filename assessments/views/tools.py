"""Importing, typing in and editing a draft's tools."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from assessments.forms.common import cleaned_data_of
from assessments.forms.tools import PART_FORMS, ManyBoundsForm, NewToolForm, ServerForm, SetupForm
from assessments.models import Assessment
from assessments.presenters.tool_imports import reimport_context
from assessments.presenters.tool_rows import TABLES
from assessments.services import shown, tool_servers, tool_setup, tools, uploads
from assessments.services.conflicts import as_seen, etag
from assessments.services.drafts import working_draft
from assessments.views.autosave import saved_response
from assessments.views.decorators import assessment_view, posted_etag, requirement_url
from boundary.ids import is_id
from evidence import widget
from evidence.models import Evidence
from fieldkit.errors import UserError
from fieldkit.wording import counted, listed
from teams.http import set_back_url
from teams.models import Member, Role

REQUIREMENT_OF_PART = {part: number for number, (_, part) in TABLES.items()} | {"bound": 4, "small": 5}


@assessment_view(Role.LEAD)
@require_POST
def upload(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    """Files that only add tools are imported at once. Any others are first shown as a comparison."""
    received = widget.receive(request, member, timezone.now(), assessment.subject, "tools")
    next_url = requirement_url(assessment, 2)
    try:
        if received.evidence and not tools.import_if_only_new(member, assessment.pk, received.evidence, timezone.now()):
            files = [evidence.pk for evidence in received.evidence]
            next_url = reverse("tools-import", args=[assessment.pk], query={"file": files})
    except UserError as error:
        received.errors.append(str(error))
    return widget.respond(request, received.errors, next_url)


@assessment_view(Role.LEAD)
def reimport(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    wanted = [pk for pk in request.GET.getlist("file") if is_id(pk)]
    files = list(Evidence.objects.filter(team=member.team_id, pk__in=wanted).order_by("pk"))
    if not files:
        raise Http404
    back = reverse("drop", args=[assessment.pk]) if "dropped" in request.GET else requirement_url(assessment, 2)
    context = reimport_context(working_draft(assessment).content, files)
    context |= {"assessment": assessment, "back": back, "ticked": context["gone"]}
    if request.method == "POST":
        ticked = context["ticked"] = request.POST.getlist("drop")
        try:
            with as_seen(member, assessment.pk, posted_etag(request), shown.in_draft(shown.inventory)):
                tools.import_tools(member, assessment.pk, files, timezone.now(), drop=ticked)
        except UserError as error:
            context["error"] = error
        else:
            uploads.pending_uploads_of(member, assessment).filter(evidence__in=files).delete()
            return redirect(back)
    return render(request, "assessments/reimport.html", context)


@assessment_view(Role.LEAD)
def type_in(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    form = NewToolForm(request.POST or None)
    back = requirement_url(assessment, 2)
    if form.is_valid():
        try:
            tools.type_in_tool(member, assessment.pk, form.definition, timezone.now())
        except UserError as error:
            form.add_error(None, str(error))
        else:
            return redirect(requirement_url(assessment, 2, f"tool-{etag(form.definition.name)}"))
    lede = "Its bounds will count as attested. Importing the agent's own tool list makes them measured."
    context = {"title": "Type in a tool", "lede": lede, "button": "Add the tool", "back": back}
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


def _ticked(request: HttpRequest) -> dict[str, str]:
    """The etag of each ticked tool, by name. Each is posted as "<etag>:<name>"."""
    seen = {name: tool_etag for tool_etag, _, name in (tick.partition(":") for tick in request.POST.getlist("ticked"))}
    if not seen:
        raise UserError("Tick the tools to change first.")
    return seen


@contextmanager
def _saying_nothing_changed() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Nothing was changed. {error}") from None


def _back_to_table(request: HttpRequest, assessment: Assessment, number: int) -> HttpResponse:
    filters = QueryDict(request.POST.get("filters", ""))
    return redirect(reverse("requirement", args=[assessment.pk, number], query=filters))


def _posted_part(request: HttpRequest) -> tuple[str, str]:
    """The part of a tool that is being edited, such as "bound:amount", and its key in `PART_FORMS`."""
    part = request.POST.get("part", "")
    kind = "bound" if part.startswith("bound:") else part
    if kind not in PART_FORMS or part == "bound":
        raise UserError("That is no part of a tool.")
    return part, kind


@assessment_view(Role.LEAD)
@require_POST
def edit(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    part, kind = _posted_part(request)
    name = request.POST.get("tool", "")
    seen = {name: posted_etag(request)}
    values = cleaned_data_of(PART_FORMS[kind](request.POST))
    draft = tools.edit_tools(member, assessment.pk, part, values, seen, timezone.now())
    tool = draft.content.tool(name)
    assert tool
    return saved_response(
        request,
        member,
        assessment,
        draft,
        number=REQUIREMENT_OF_PART[kind],
        seen=tools.part_etag(tool, part),
        anchor=f"tool-{etag(name)}",
    )


@assessment_view(Role.LEAD)
@require_POST
def edit_many(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    """Set one part on the ticked tools, or remove them."""
    part, kind = _posted_part(request)
    seen = _ticked(request)
    if "remove" in request.POST:
        with _saying_nothing_changed():
            tools.remove_tools(member, assessment.pk, list(seen), timezone.now(), seen)
    else:
        values = cleaned_data_of(PART_FORMS[kind](request.POST))
        if part == "class" and not values["access"]:
            raise UserError("Choose a class for the ticked tools.")
        if part == "class" and "set_effects" not in request.POST:
            del values["effects"], values["sandboxed"]
        values = {name: value for name, value in values.items() if value is not None and value != ""}
        if not values:
            raise UserError("Fill in what to change for the ticked tools.")
        with _saying_nothing_changed():
            tools.edit_tools(member, assessment.pk, part, values, seen, timezone.now())
    messages.success(request, f"{'Removed' if 'remove' in request.POST else 'Saved'} {counted(len(seen), 'tool')}.")
    return _back_to_table(request, assessment, REQUIREMENT_OF_PART[kind])


@assessment_view(Role.LEAD)
@require_POST
def accept_suggestions(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    """For the ticked tools or, from the form that sets them up, for all."""
    if "setup" in request.POST:
        return _set_up(request, member, assessment)
    seen = _ticked(request)
    with _saying_nothing_changed():
        draft = tools.accept_suggestions(member, assessment.pk, seen, timezone.now())
    left = [tool.name for tool in draft.content.tools if tool.name in seen and not tool.confirmed]
    if confirmed := len(seen) - len(left):
        messages.success(request, f"Confirmed {counted(confirmed, 'tool')}.")
    if left:
        messages.warning(request, f"Nothing is known of {listed(left)}: choose the effects and class yourself.")
    return _back_to_table(request, assessment, 2)


def _set_up(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    back = request.POST.get("back", "")
    back = back if url_has_allowed_host_and_scheme(back, None) else requirement_url(assessment, 2)
    set_back_url(request, back)
    with _saying_nothing_changed():
        servers = {
            server: tool_setup.ServerEntries(**cleaned_data_of(ServerForm(request.POST, prefix=etag(server))))
            for server in tool_servers.by_server(working_draft(assessment).content.tools)
        }
        entries = tool_setup.Entries(servers, **cleaned_data_of(SetupForm(request.POST)))
        changed = tool_setup.set_up(member, assessment.pk, entries, request.POST["setup"], timezone.now())
    messages.success(request, f"Set up {counted(len(changed), 'tool')}." if changed else "Saved.")
    return redirect(back)


@assessment_view(Role.LEAD)
@require_POST
def bound_many(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    seen = _ticked(request)
    data = cleaned_data_of(ManyBoundsForm(request.POST))
    with _saying_nothing_changed():
        count = tools.bound_tools(member, assessment.pk, data["bounds"], data["named"], seen, timezone.now())
    if count:
        messages.success(request, f"Saved the code's bounds for {counted(count, 'argument')}. They count as attested.")
    else:
        messages.warning(request, "Nothing was changed: the ticked tools have no such argument that is still open.")
    return _back_to_table(request, assessment, 4)
