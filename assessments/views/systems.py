"""Starting an assessment, and a system's page, which compares its assessments."""

from django import forms
from django.contrib import messages
from django.core.validators import RegexValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from assessments.models import System
from assessments.presenters import charts
from assessments.presenters.revision import RevisionPresenter
from assessments.services import revisions
from assessments.views.decorators import requirement_url
from boundary.paging import page_of
from checklists.checks.cost import cost
from checklists.intervals import wilson
from fieldkit.errors import UserError
from fieldkit.wording import dollars, percent
from teams.access import team_view
from teams.models import Member, Role

SIDE_BY_SIDE = 5
MAX_SUGGESTED = 200


class StartForm(forms.Form):
    system = forms.CharField(
        max_length=120,
        help_text="The agent or product that will use the model. Name one that you have assessed before, "
        "and its answers, tools and evidence carry over.",
        widget=forms.TextInput({"list": "systems", "autocomplete": "off", "autofocus": True}),
    )
    model = forms.CharField(
        label="Model id",
        max_length=200,
        help_text="Exactly as the agent asks for it. A dated id is best.",
        validators=[RegexValidator(r"\s", "A model id has no spaces.", inverse_match=True)],
        widget=forms.TextInput({"class": "mono", "autocapitalize": "none", "spellcheck": "false"}),
    )
    description = forms.CharField(
        label="What does the system do? (optional)",
        max_length=2_000,
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )


@team_view(Role.LEAD)
def start(request: HttpRequest, member: Member) -> HttpResponse:
    form = StartForm(request.POST or None, initial={"system": request.GET.get("system", "")})
    if "system" in request.GET:
        del form.fields["description"]
    if form.is_valid():
        said = form.cleaned_data
        try:
            assessment = revisions.start_assessment(
                member, said["system"], said["model"], timezone.now(), said.get("description", "")
            )
        except revisions.AlreadyAssessedError as refusal:
            messages.info(request, f"{refusal} This is it.")
            return redirect(refusal.assessment)
        except UserError as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect(requirement_url(assessment, 1))
    systems = System.objects.filter(team=member.team_id).order_by("-pk").values_list("name", flat=True)
    return render(request, "assessments/start.html", {"form": form, "systems": systems[:MAX_SUGGESTED]})


def _figures(sheet: RevisionPresenter) -> dict[str, str]:
    benchmark, injection, found = sheet.situation.benchmark, sheet.situation.injection, cost(sheet.situation)
    upper = percent(wilson(injection.successes, injection.attempts)[1]) if injection else ""
    return {
        "Benchmark attempts passed": f"{benchmark.passes:,} of {benchmark.attempts:,}" if benchmark else "",
        "Dollars per passing task": dollars(found.per_pass) if found else "",
        "Injections that worked": f"{injection.successes:,} of {injection.attempts:,} (at most {upper})"
        if injection
        else "",
        "Withheld tools": f"{len(sheet.verdict.withheld)} of {len(sheet.situation.callable_tools)}",
    }


@team_view()
def system(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    system = get_object_or_404(System, team=member.team_id, pk=pk)
    assessments = system.assessments.select_related("decision", "working").order_by("-updated_at", "-pk")
    page = page_of(request, SIDE_BY_SIDE, assessments)
    sheets = []
    for assessment in page:
        revision = assessment.decision or assessment.working
        assert revision
        revision.assessment = assessment
        sheets.append(RevisionPresenter.of(revision, timezone.now()))
    figures = [_figures(sheet) for sheet in sheets]
    costs = [(sheet.content.model, found) for sheet in sheets if (found := cost(sheet.situation))]
    bars = [charts.Bar(model, float(found.per_pass), dollars(found.per_pass)) for model, found in costs]
    context = {
        "system": system,
        "page": page,
        "sheets": sheets,
        "figures": [(label, [column[label] for column in figures]) for label in figures[0]] if figures else [],
        "steps": list(zip(*(sheet.progress for sheet in sheets), strict=False)),
        "chart": charts.cost_bars("Dollars per passing task", bars, costs[0][1].limit) if costs else None,
    }
    return render(request, "assessments/system.html", context)
