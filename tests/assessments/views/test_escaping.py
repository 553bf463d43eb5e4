"""What people type is never markup."""

from tests import building


def test_every_page_shows_peoples_text_as_text_in_each_state(cast, client_of):
    markup = "<script>alert(1)</script>"
    assessment = building.build(cast.lead, system=markup, tools=building.tools_file(names=(*building.TOOLS, markup)))
    building.edit_tool(cast.lead, assessment, markup, "class", access="gated", effects=["deletes"], confirmed=True)
    building.answer(cast.lead, assessment, "retention", markup)
    base = assessment.get_absolute_url()
    client_of(cast.reviewer).post(f"{base}requirements/1/comments/", {"text": markup})
    pages = [f"requirements/{number}/" for number in range(1, 11)] + ["", "history/", "submit/", "revisions/1/"]

    def read_all():
        for member in (cast.lead, cast.auditor):
            for url in ["/", f"/systems/{assessment.system_id}/", *(base + page for page in pages)]:
                shown = client_of(member).get(url, follow=True).text
                assert markup not in shown, url
                assert "&lt;script&gt;alert(1)" in shown, url

    read_all()
    revision = building.submit(cast.lead, assessment, "contain", rationale=markup)
    read_all()
    building.sign(cast.reviewer, revision)
    read_all()
