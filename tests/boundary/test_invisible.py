"""Characters that hide or reorder text are shown, and those that spell it are not."""

import pytest

from boundary.invisible import in_page, visible

SPELLED = {
    "Persian": "می\u200cخواهم",
    "Hindi": "क्\u200dष और क्\u200cष",
    "Bengali": "র\u200d্যাব",
    "family": "👨\u200d👩\u200d👧",
    "skin tone": "👩🏽\u200d💻",
    "rainbow flag": "🏳\ufe0f\u200d🌈",
    "keycap": "1\ufe0f\u20e3",
    "Scotland": "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
}


@pytest.mark.parametrize("show", [in_page, visible])
@pytest.mark.parametrize("text", SPELLED.values(), ids=SPELLED)
def test_joiners_that_spell_a_word_or_an_emoji_stay(show, text):
    assert show(text) == text


@pytest.mark.parametrize("show", [in_page, visible])
@pytest.mark.parametrize("character", "\u202e\u2066\u200f\u200b\u200c\u200d\u00ad\u3164\ufe0f\ufeff\x1b\U000e0041")
def test_a_character_hidden_in_a_latin_word_is_shown(show, character):
    assert show(f"re{character}fund") == f"re⟨U+{ord(character):04X}⟩fund"


def test_a_run_of_selectors_after_an_emoji_is_shown():
    assert in_page("❤\ufe0f\ufe0f\U000e0100") == "❤\ufe0f⟨U+FE0F⟩⟨U+E0100⟩"


def test_what_a_form_sends_back_is_left_as_it_is():
    form = '<input value="a\u200b"><textarea name="t">\nb\u200b</textarea>'
    assert in_page(f"{form}<p>c\u200b</p>") == f"{form}<p>c⟨U+200B⟩</p>"


def test_an_unusual_space_is_shown_in_a_diff_and_not_in_prose():
    assert visible("3\xa0MB\r\n\t") == "3⟨U+00A0⟩MB⟨U+000D⟩\n\t"
    assert in_page("3\xa0MB\r\n\u200b") == "3\xa0MB\r\n⟨U+200B⟩"
