"""A PDF's text. Charts, pictures and link targets are not seen."""

import threading
from contextlib import closing

from formats.content.reading import Content, Form, Unreadable
from formats.content.words import tidy

MAX_PAGES = 2000
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe, even across documents


def read_pdf(raw: bytes) -> Content:
    import pypdfium2  # loaded late, as most sources never need it

    pages = []
    try:
        with _pdfium_lock, closing(pypdfium2.PdfDocument(raw)) as document:
            if len(document) > MAX_PAGES:
                raise Unreadable(f"The PDF has more than the limit of {MAX_PAGES:,} pages.")
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_range())
    except pypdfium2.PdfiumError:
        raise Unreadable("The PDF is damaged, cut short or locked with a password.") from None
    return Content(Form.PDF, tidy("\n".join(pages)))
