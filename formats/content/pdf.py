"""A PDF's text. Charts, pictures and link targets are not seen."""

from contextlib import closing

from formats.content.isolation import isolated
from formats.content.reading import Content, Form, Scope, Unreadable, check_length
from formats.content.words import tidy

MAX_PAGES = 2000


def read_pdf(raw: bytes, scope: Scope) -> Content:
    return isolated(_read, raw, scope)


def _read(raw: bytes, scope: Scope) -> Content:
    import pypdfium2  # only the child loads it

    pages = []
    try:
        with closing(pypdfium2.PdfDocument(raw)) as document:
            if len(document) > MAX_PAGES:
                raise Unreadable(f"The PDF has more than the limit of {MAX_PAGES:,} pages.")
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_range())
    except pypdfium2.PdfiumError:
        raise Unreadable("The PDF is damaged, cut short or locked with a password.") from None
    text = "\n".join(pages)
    check_length(text)
    return Content(Form.PDF, tidy(text))
