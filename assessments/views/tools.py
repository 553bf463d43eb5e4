"""Importing, typing in and editing a draft's tools."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments import inventory
from assessments.changing import Refusal
from assessments.drafting import token, working_draft
from assessments.models import Assessment
from assessments.views.fetching import assessment_view, requirement_url
from assessments.views.forms import valid
from assessments.views.tool_forms import PART_FORMS, NewToolForm
from assessments.views.tool_rows import TABLES
from assessments.views.workbench import saved
from checklists.wording import counted
from evidence import intake
from evidence.models import Evidence
from teams.models import Member, Role

REQUIREMENT_EDITING = {part: number for number, (_, part) in TABLES.items()} | {"bound": 4}


@assessment_view(Role.LEAD)
@require_POST
def upload(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    """Files that only add tools are imported at once. Any others are first shown as a comparison."""
    received, following = intake.receive(request, member, timezone.now()), requirement_url(assessment, 2)
    try:
        if received.evidence:
            comparison = inventory.compare(working_draft(assessment).content, received.evidence)
            if comparison.changed or comparison.absent or comparison.same:
                files = [evidence.pk for evidence in received.evidence]
                following = reverse("tools-import", args=[assessment.pk], query={"file": files})
            else:
                inventory.import_tools(member, assessment.pk, received.evidence, timezone.now())
    except Refusal as refusal:
        received.errors.append(str(refusal))
    return intake.respond(request, received.errors, following)


@assessment_view(Role.LEAD)
def reimport(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    wanted = [pk for pk in request.GET.getlist("file") if pk.isdecimal() and len(pk) < 18]
    files = list(Evidence.objects.filter(team=member.team_id, pk__in=wanted).order_by("pk"))
    if not files:
        raise Http404
    back = requirement_url(assessment, 2)
    if request.method == "POST":
        inventory.import_tools(member, assessment.pk, files, timezone.now(), drop=request.POST.getlist("drop"))
        return redirect(back)
    content = working_draft(assessment).content
    comparison, incoming = inventory.compare(content, files), inventory.definitions(files)
    held = {tool.name: tool for tool in content.tools}
    # A file that brings some of its forerunner's tools is that file's new version, so what it lacks has gone.
    replaced = {held[name].origin for name in comparison.changed + comparison.same} - {None}
    context = {
        "assessment": assessment,
        "files": files,
        "comparison": comparison,
        "changed": [(held[name].definition, incoming[name][0]) for name in comparison.changed],
        "absent": [(name, held[name].origin in replaced) for name in comparison.absent],
        "back": back,
    }
    return render(request, "assessments/reimport.html", context)


@assessment_view(Role.LEAD)
def type_in(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    form, back = NewToolForm(request.POST or None), requirement_url(assessment, 2)
    if form.is_valid():
        try:
            inventory.type_in_tool(member, assessment.pk, form.definition, timezone.now())
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect(f"{back}#tool-{token(form.definition.name)}")
    lede = "Its bounds will count as attested. Importing the agent's own tool list makes them measured."
    context = {"title": "Type in a tool", "lede": lede, "button": "Add the tool", "back": back}
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


def _part(request: HttpRequest) -> tuple[str, str]:
    part = request.POST.get("part", "")
    kind = "bound" if part.startswith("bound:") else part
    if kind not in PART_FORMS or part == "bound":
        raise Refusal("That is no part of a tool.")
    return part, kind


@assessment_view(Role.LEAD)
@require_POST
def edit(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    (part, kind), name = _part(request), request.POST.get("tool", "")
    seen = {name: request.POST.get("over") or request.POST.get("seen", "")}
    values = valid(PART_FORMS[kind](request.POST))
    draft = inventory.edit_tools(member, assessment.pk, part, values, seen, timezone.now())
    tool = draft.content.tool(name)
    assert tool
    number, anchor = REQUIREMENT_EDITING[kind], f"tool-{token(name)}"
    return saved(request, member, assessment, draft, number, inventory.part_token(tool, part), anchor)


@assessment_view(Role.LEAD)
@require_POST
def edit_many(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    """Set one part on the ticked tools, each posted as "<token>:<name>", or remove them."""
    part, kind = _part(request)
    seen = {name: shown for shown, _, name in (tick.partition(":") for tick in request.POST.getlist("ticked"))}
    if not seen:
        raise Refusal("Tick the tools to change first.")
    if "remove" in request.POST:
        inventory.remove_tools(member, assessment.pk, list(seen), timezone.now())
    else:
        values = valid(PART_FORMS[kind](request.POST))
        if part == "class" and not values["access"]:
            raise Refusal("Choose a class for the ticked tools.")
        if part == "class" and "set_effects" not in request.POST:
            del values["effects"], values["sandboxed"]
        try:
            inventory.edit_tools(member, assessment.pk, part, values, seen, timezone.now())
        except Refusal as refusal:
            raise Refusal(f"Nothing was changed. {refusal}") from None
    messages.success(request, f"{'Removed' if 'remove' in request.POST else 'Saved'} {counted(len(seen), 'tool')}.")
    return redirect(requirement_url(assessment, REQUIREMENT_EDITING[kind]))
