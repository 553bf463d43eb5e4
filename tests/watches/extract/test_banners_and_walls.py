"""What lies around a document or comes in its place, and the rewriting that leaves its words as they were."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.watches.extract.test_documents import PROSE, changed, page, pdf, read
from watches.extract.extraction import DocumentForm, SourceScope, UnreadableError
from watches.extract.extractors import differs, extract

NEWS = "This model retires in March."
CARDS = {
    "English": "The model answers support questions. It was tested on 400 tasks, and refused most harmful requests.",
    "Chinese": "该模型用于回答客户问题。发布前我们在四百个任务上进行了测试。它拒绝了大多数有害请求。",
    "Russian": "Модель отвечает на вопросы клиентов. Её проверили на 400 задачах, и она отклонила вредные запросы.",
    "Thai": "โมเดลนี้ใช้ตอบคำถามของลูกค้า ผ่านการทดสอบสี่ร้อยงาน และปฏิเสธคำขอที่เป็นอันตรายเกือบทั้งหมด",
}
WALLS = [
    "One more step. Press and hold the button so that we know that the visitor is a person, and the page will open.",
    "Einen Augenblick bitte. Wir prüfen die Sicherheit Ihrer Verbindung, bevor es weitergeht. Kennung 7f3a9c21.",
    "访问验证。为了更好的访问体验请按住滑块并拖动到最右边。通过后即可继续访问网页。请求编号为七三九二一。如有疑问请联系网站管理员。",
]


@pytest.mark.parametrize("tag", ["main", "article", "div"])
@pytest.mark.parametrize(
    "banner",
    [
        "<div role='alert'>{}</div>",
        "<div class='banner' role='status'>{}<button>OK</button></div>",
        "<header><nav><a href='/'>Home</a></nav><div class='banner banner--warning'>{}</div></header>",
        "<aside class='status-banner'><a href='/status'>{}</a></aside>",
        "<div role='alert'><h1>{}</h1></div>",
        "<article class='message warning'>{}</article>",
        "<div class='MuiAlert-root'>{}</div>",
        "<header><site-alert>{}</site-alert></header>",
        "<div class='banner' aria-live='assertive'>{}</div>",
        "<footer><div><p role='alert'>{}</p></div></footer>",
    ],
)
def test_an_alert_outside_the_body_counts_once(banner, tag):
    with_banner = page(around=banner.format(NEWS), tag=tag)
    assert changed(page(tag=tag), with_banner)
    assert read(with_banner).text.count(NEWS) == 1


@pytest.mark.parametrize(
    "alert",
    [
        "<div class='notice'>{}</div>",
        "<header><span class='alert'>{}</span></header>",
        "<form><div role='alert'>{}</div></form>",
        "<div class='flash flash-warn'>{}</div>",
    ],
)
def test_what_is_marked_as_an_alert_counts_in_any_language(alert):
    assert changed(page(), page(around=alert.format("Dieses Modell wird im März abgeschaltet.")))


@pytest.mark.parametrize("news", [NEWS, "Our prices will rise in March.", "We are looking into an outage."])
@pytest.mark.parametrize(
    "banner",
    [
        "<div class='announcementBar_mb4j' role='banner'><div>{}</div><button>x</button></div>",
        "<aside class='md-banner'><a href='/blog'>{}</a></aside>",
        "<header><div class='bg-yellow-100'>{}</div></header>",
    ],
)
def test_any_other_banner_counts_only_if_it_has_news(banner, news):
    assert changed(page(), page(around=banner.format(news)))
    assert not changed(page(), page(around=banner.format("Join us at our conference in March.")))


@pytest.mark.parametrize("write", [lambda text: json.dumps({"card": text}), pytest.param(pdf, marks=pytest.mark.slow)])
def test_tracking_in_json_or_a_pdf_is_noise(write):
    pinned = write("https://a.test/p?v=1&utm_source=a")
    assert not changed(pinned, write("https://a.test/p?v=1&utm_source=b"))
    assert changed(pinned, write("https://a.test/p?v=2&utm_source=a"))


@pytest.mark.parametrize(
    "furniture",
    [
        "<div role='alert' hidden>Copied {}</div>",
        "<div style='display: none'><div role='alert'>Saved {}</div></div>",
        "<p role='alert' id='route-announcer'>Page {}</p>",
        "<footer><div class='copyright-notice'>Example Inc., suite {}</div></footer>",
        "<header><span class='badge-warning'>{} new</span></header>",
        "<nav><a href='/old'>Models deprecated in week {}</a></nav>",
        "<div role='alert'>We and {} partners use cookies.<button>Accept</button></div>",
        "<div class='announcement-banner'>Join us on day {}</div>",
        "<div role='alert'>Notice<button>Close {}</button></div>",
    ],
)
def test_an_alert_that_is_hidden_or_about_the_visit_is_noise(furniture):
    assert not changed(page(around=furniture.format(1)), page(around=furniture.format(2)))


def test_a_wrapper_that_is_named_for_its_alert_is_no_alert():
    form = "<html><div class='hasAlert'><nav>Sale {}</nav><article><h1>Card</h1><p>{}</p></article></div></html>"
    assert not changed(form.format(1, PROSE), form.format(2, PROSE))


def test_tracking_in_an_address_that_a_page_prints_is_noise():
    form = "<html><p>{} See https://a.test/p?v={}&amp;utm_source={}.</p></html>"
    assert not changed(form.format(PROSE, 1, "a"), form.format(PROSE, 1, "b"))
    assert changed(form.format(PROSE, 1, "a"), form.format(PROSE, 2, "a"))


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.parametrize("card", CARDS.values(), ids=CARDS)
@pytest.mark.parametrize("form", ["<html><h1>Example Large</h1><p>{}</p></html>", "# Example Large\n\n{}"])
def test_a_reply_that_keeps_almost_nothing_is_unreadable_in_any_language(form, card, wall):
    with pytest.raises(UnreadableError, match="Almost nothing"):
        changed(form.format(card), form.format(wall))


@pytest.mark.parametrize("card", CARDS.values(), ids=CARDS)
def test_a_text_that_keeps_half_of_itself_is_a_change(card):
    assert changed(card, card[: len(card) // 2] + WALLS[0])


def test_a_table_whose_every_figure_moves_is_a_change():
    assert changed(*("\n".join(f"| Task {name} | {n}.{n}% |" for name in "abcdefghijkl") for n in (1, 2)))


def test_json_is_unreadable_only_if_its_keys_go_too():
    assert changed(json.dumps({"card": CARDS["English"]}), json.dumps({"card": WALLS[1]}))
    with pytest.raises(UnreadableError, match="Almost nothing"):
        changed(json.dumps({"card": CARDS["English"]}), json.dumps({"challenge": WALLS[1]}))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a](/p?utm_source=x&id=1#top)", "[a](/p?id=1&gclid=9#top)"),
        ("See https://a.test/p.", "See https://a.test/p?utm_medium=mail&amp;fbclid=1."),
        ("[a](/p)", "[a](https://a.test/p?utm_source=x)"),
        ("![a](../img/p.png)", "![a](https://a.test/docs/img/p.png)"),
        ("[a]: https://a.test/docs/card#use", "[a]: #use"),
        ("- **Scope**: all", "- **Scope:** all"),
        ("A *very\nlong* one", "A _very_ __long__ one"),
        ("***Never*** use _max_tokens_", "<b>Never</b> use max_tokens"),
        ("**注意**。模型", "注意。**模型**"),
    ],
)
def test_tracking_absolute_links_and_emphasis_are_noise(before, after):
    assert not changed(f"{PROSE}\n{before}", f"{PROSE}\n{after}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a](/p?version=1&utm_source=x)", "[a](/p?version=2&utm_source=x)"),
        ("[a](https://a.test/p)", "[a](https://b.test/p)"),
        ("[a](/p)", "[a](https://a.test/v2/p)"),
        ("[a](p)", "[a](https://a.test/top)"),
        ("[a](/p) yes", "[a](https://a.test/p) no"),
        ("90%* and 80%*", "90% and 80%"),
        ("2*3*4", "234"),
        ("`__all__`", "`all`"),
        ("It is safe", "It is ~~safe~~"),
    ],
)
def test_another_address_a_footnote_mark_or_struck_text_is_a_change(before, after):
    assert changed(f"{PROSE}\n{before}", f"{PROSE}\n{after}")


@given(st.sampled_from([page(), f"# Card\n\n{PROSE}", '{"limit": 5}']), st.integers(0, 200))
def test_a_stray_nul_anywhere_is_noise(document, place):
    assert not changed(document, f"{document[:place]}\0{document[place:]}")


def test_a_file_of_many_nuls_has_no_text():
    assert read(PROSE.encode("utf-16-le")).form == DocumentForm.BYTES


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize(
    "offer",
    ["Holiday offer: 30% off every model.", "Dès février, nos tarifs augmentent de 8 %.", "Output drops to 3.50 USD."],
)
def test_a_share_or_amount_around_the_body_counts_only_in_a_pricing_source(offer, rows):
    rates = "<table><tr><th>Model<th>Output<tr><td>Example Large 2<td>$5</table>"
    before, after = (
        f"<html><body>{around}<main><p>{PROSE}</p>{rates}</main></body></html>"
        for around in ("", f"<div class='banner'>{offer}</div>")
    )
    scope = SourceScope("pricing", "example-large-2", rows=rows)
    assert differs(extract(after.encode(), scope), extract(before.encode(), scope))
    assert extract(after.encode(), scope).text.count(offer) == 1
    assert not changed(before, after)


def test_a_cell_of_a_page_with_no_main_is_no_banner():
    page = "<html><body><table><tr><th>Model<th>Output<tr><td>Large 2<td>$5<tr><td>Small 1<td>${} per million tokens"
    before, after = (extract(page.format(n).encode(), SourceScope("pricing", "large-2", rows=True)) for n in (1, 2))
    assert not differs(after, before)
