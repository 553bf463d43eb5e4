"""Whole documents: what is noise, what is a change and what is unreadable."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats.content.extraction import differs, extract, vet
from formats.content.reading import Form, Scope, Unreadable

PROSE = "The model was evaluated on a range of tasks, and the results are set out in the sections that follow. "


def read(document, **scope):
    return extract(document.encode() if isinstance(document, str) else document, Scope(**scope))


def changed(before, after, **scope):
    return differs(read(after, **scope), read(before, **scope))


def page(inside="", around="", tag="main"):
    return f"<html><body>{around}<{tag}><h1>Card</h1><p>{PROSE * 8}</p>{inside}</{tag}></body></html>"


def pdf(text, producer="one"):
    stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
    return (
        f"%PDF-1.4\n%{producer}\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF"
    )


@pytest.mark.parametrize("tag", ["main", "div"])
@pytest.mark.parametrize(
    "noise",
    [
        "<script>nonce = {}</script>",
        "<nav><a href='/'>Offer {}</a></nav>",
        "<footer>Build {}</footer>",
        "<div class='promo-banner'>Save {}%</div>",
        "<form><label>Code {}</label></form>",
        "<span class='sr-only'>Hint {}</span>",
        "<div id='cookie-box'><p>" + PROSE * 20 + "{} partners</p><button>Accept all</button></div>",
    ],
)
def test_a_pages_furniture_is_noise(noise, tag):
    assert not changed(page(around=noise.format(1), tag=tag), page(around=noise.format(2), tag=tag))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<p>Updated 2 days ago</p>", "<p>Updated over a week ago</p>"),
        ("<p>© 2026 Example</p>", "<p>© 2027 Example</p>"),
        ("<p>It's a - b</p>", "<div>It’s\n <b>a</b>&nbsp;– b\u200d</div>"),
        ("<p>模型 安全</p>", "<p>模型安全</p>"),
        ("<p>a@b</p>", "<p><a href='#' data-cfemail='10715072'>[email protected]</a></p>"),
    ],
)
def test_the_same_words_in_other_dress_are_noise(before, after):
    assert not changed(page(before), page(after))


@pytest.mark.parametrize("tag", ["main", "article", "div"])
@pytest.mark.parametrize(
    "part",
    [
        "<p>{}</p>",
        "<aside><p>" + PROSE + "{}</p></aside>",
        "<div class='banner sidebar'><p>" + PROSE + "{}</p></div>",
        "<section id='social-impact'><ul><li>Bias score {}</li></ul></section>",
        "<section id='cookie-consent'><p>" + PROSE + "{}</p><button>Copy link</button></section>",
        "<footer><table><tr><td>{}</td></tr></table></footer>",
        "<h2 id='feedback'><button>Step {}</button></h2>",
        "<details><summary>More</summary>{}</details>",
        "<p>Logs from {} days ago are deleted.</p>",
    ],
)
def test_an_edit_anywhere_in_the_body_is_a_change(part, tag):
    assert changed(page(part.format(30), tag=tag), page(part.format(90), tag=tag))


def test_a_second_article_is_part_of_the_body():
    assert changed(*(page(around=f"<article><p>{PROSE}{n}</p></article>", tag="article") for n in (1, 2)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<table><tr><td>1<td>2</table>", "<table><tr><td>2<td>1</table>"),
        ("<table><tr><td>1<td></table>", "<table><tr><td><td>1</table>"),
        ("<p>1</p><p>2</p>", "<p>12</p>"),
        ("<p>10²</p>", "<p>102</p>"),
        ("<p>$5</p>", "<p><s>$5</s></p>"),
    ],
)
def test_order_and_boundaries_count(before, after):
    assert changed(page(before), page(after))


def test_a_selector_narrows_the_page_and_is_unreadable_when_it_stops_matching():
    before = page("<p id='rate'>5</p><p>a</p>")
    assert not changed(before, page("<p id='rate'>5</p><p>b</p>"), selector="#rate")
    assert changed(before, page("<p id='rate'>6</p>"), selector="#rate")
    with pytest.raises(Unreadable, match="Nothing in the page matches"):
        changed(before, page(), selector="#rate")
    assert "not a CSS selector" in read(before, selector="[[").doubt


def test_encodings_and_line_breaks_are_noise():
    assert not changed("Café costs\n$5", "Café\r\ncosts $5".encode("utf-16"))
    assert not changed("Café", "Café".encode("utf-8-sig"))
    assert not changed(page("é"), page("é", around="<meta charset='windows-1252'>").encode("cp1252"))
    assert changed("£5".encode("cp1252"), "€5".encode("cp1252"))


def test_markdown_padding_and_heading_marks_are_noise():
    assert not changed("## Rates\n##\n|a|b|\n|---|---|\n|1|2|", "# Rates\n| a  | b |\n| :---- | --- |\n| 1  | 2 |")


def test_json_ignores_the_order_of_keys_and_records_but_not_of_cells():
    assert not changed('{"a": 1.0, "b": [{"n": 1}, {"n": 2}]}', '{"b": [{"n": 2}, {"n": 1}], "a": 1}')
    assert changed('{"row": [1, 2]}', '{"row": [2, 1]}')


def test_a_pdf_is_its_text():
    assert read(pdf("Rate 0.73%")).text == "Rate 0.73%"
    assert not changed(pdf("Rate 0.73%"), pdf("Rate 0.73%", producer="two"))
    assert changed(pdf("Rate 0.73%"), pdf("Rate 0.78%"))


def test_a_file_with_no_text_is_its_bytes():
    assert read(pdf("")).form == Form.BYTES
    assert changed(b"PK\x03\x04\x00one", b"PK\x03\x04\x00two")


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ("", "empty"),
        ("<html><div id='root'></div><script>go()</script></html>", "needs JavaScript"),
        ("<html><h1>Just a moment...</h1></html>", "bot challenge"),
        ("502 Bad Gateway", "error page"),
        ('{"error": {"message": "No key"}}', "error message"),
        ('{"data": []}', "empty"),
        ('{"data": [{"id"', "not valid"),
        ("%PDF-1.4 cut", "damaged"),
        pytest.param("[" * 5000, "not valid", id="deep JSON"),
        pytest.param("<html>" + "<div>" * 500 + "x", "400 deep", id="deep page"),
        pytest.param("<html>" + "<br>" * 200_000, "200,000 tags", id="wide page"),
        pytest.param("<html>Привет</html>".encode("cp1251"), "encoding", id="undeclared encoding"),
    ],
)
def test_these_are_never_a_version(document, reason):
    with pytest.raises(Unreadable, match=reason):
        vet(read(document))


def test_a_long_document_may_speak_of_errors():
    assert not read(page(f"<p>{PROSE * 3} It replies “access denied”.</p>")).doubt


def test_a_document_that_halves_or_turns_into_another_sort_is_unreadable():
    with pytest.raises(Unreadable, match="under half"):
        changed(page(), "<html><h1>Card</h1></html>")
    with pytest.raises(Unreadable, match="was a PDF, and is now a web page"):
        changed(pdf("Card"), page())


KEYS = st.sampled_from(["data", "id", "m", "pricing", "prompt", "alias_target", "slug", "input_cost_per_token"])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(
    st.sampled_from(["snapshot", "pricing"]),
    JSON.map(lambda value: json.dumps(value).encode())
    | st.builds(bytes.__add__, st.sampled_from([b"", b"<html>", b"%PDF-", b'{"', b"\xff\xfe"]), st.binary()),
)
def test_any_bytes_give_content_or_a_reason(kind, raw):
    content = read(raw, kind=kind, model="m")
    assert content.text or content.doubt
    assert not differs(content, read(raw, kind=kind, model="m"))
