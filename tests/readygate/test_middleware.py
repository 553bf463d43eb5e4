from tests import building


def test_a_nul_in_a_form_is_dropped_and_the_rest_is_kept(cast, client_of):
    lead = client_of(cast.lead)
    started = lead.post("/assessments/new/", {"system": "Odd\0 agent", "model": building.MODEL})
    assert started.status_code == 302
    assert "Odd agent" in lead.get("/", {"q": "O\0dd"}).text
