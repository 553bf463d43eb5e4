"""Pressing a button on a preview page, as a browser without scripts would."""

from selectolax.lexbor import LexborHTMLParser


def press(client, page, button=None, **typed):
    """Post the form as it stands. `typed` replaces fields, with `__` for a dash; None unticks."""
    form = LexborHTMLParser(page.text).css_first("main form")
    fields = {
        field["name"]: field.get("value") or ("on" if field["type"] == "checkbox" else "")
        for field in (node.attributes for node in form.css("input"))
        if field["type"] not in ("checkbox", "radio") or "checked" in field
    }
    fields |= {name.replace("__", "-"): value for name, value in typed.items()} | ({button: ""} if button else {})
    sent = {name: value for name, value in fields.items() if value is not None}
    return client.post(form.attributes["action"], sent, follow=True)


def hashed(page):
    return [node.text() for node in LexborHTMLParser(page.text).css("main pre")]
