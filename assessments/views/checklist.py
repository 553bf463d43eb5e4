from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from checklists.checklist import default_text, parse
from teams.access import team_view
from teams.models import Member


@team_view()
def checklist(request: HttpRequest, member: Member) -> HttpResponse:
    return render(request, "assessments/checklist.html", {"checklist": parse(default_text())})
