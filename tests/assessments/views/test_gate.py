"""An assessment's gate page."""

import shlex

from selectolax.lexbor import LexborHTMLParser

from tests import building


def test_the_gate_pages_command_keeps_a_models_id_as_one_word(cast, client_of):
    model = "m; touch 'x' $(y)"
    page = client_of(cast.lead).get(f"{building.start(cast.lead, model=model).get_absolute_url()}gate/").text
    words = shlex.split(LexborHTMLParser(page).css_first("pre").text())
    assert words[words.index("--model") + 1] == model
