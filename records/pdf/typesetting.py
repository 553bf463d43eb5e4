"""HTML to PDF/A. Only the child process of `records.pdf.process` imports this, and it needs no Django."""

import gc
import logging
import signal
import sys
from io import BytesIO
from multiprocessing.connection import Connection
from pathlib import Path
from traceback import format_exc

from cryptography.hazmat.primitives.asymmetric import ec
from weasyprint import CSS, HTML, Attachment, Document, URLFetcher
from weasyprint.text.fonts import FontConfiguration

from records.pdf import signing
from records.pdf.process import Job, Printed

END_OF_PAGE_ONE = "end-of-page-one"  # an element's id


class MissingGlyphs(logging.Filter):
    """WeasyPrint tells of a character that no font has only in its log."""

    def __init__(self) -> None:
        super().__init__()
        self.found: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        match record.msg, record.args:
            case str(message), (str(character), int()) if message.startswith(".notdef"):
                self.found.add(character)
                return False
        return True


class Typesetter:
    def __init__(self, stylesheet: Path) -> None:
        self.style, self.fonts = CSS(string=stylesheet.read_text(encoding="utf-8")), FontConfiguration()
        self.missing = MissingGlyphs()
        logging.getLogger("weasyprint").addFilter(self.missing)

    def do(self, job: Job) -> Printed:
        page = HTML(string=job.html, url_fetcher=URLFetcher(allowed_protocols=()))
        document = page.render(font_config=self.fonts, stylesheets=[self.style])
        if job.must_fit and END_OF_PAGE_ONE not in document.pages[0].anchors:
            return Printed(fits=False)
        return self._write(document, job) if job.write else Printed(fits=True)

    def _write(self, document: Document, job: Job) -> Printed:
        self.missing.found = set()
        attachments = [
            Attachment(file_obj=BytesIO(file.content), name=file.name, description=file.what, relationship=file.role)
            for file in job.files
        ]
        pdf = document.write_pdf(pdf_variant="pdf/a-3u", attachments=attachments)
        if job.key and not self.missing.found:
            pdf = signing.sign(pdf, ec.derive_private_key(job.key, ec.SECP256R1()))
        return Printed(fits=True, pdf=pdf, missing=frozenset(self.missing.found))


def main() -> None:
    """Do jobs until the parent closes the connection, or ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig()
    parent, typesetter = Connection(int(sys.argv[1])), Typesetter(Path(sys.argv[2]))
    # Collecting during a layout frees next to nothing and takes a third of its time, so it is done between jobs.
    gc.disable()
    gc.freeze()
    while True:
        try:
            job = parent.recv()
            try:
                answer: Printed | str = typesetter.do(job)
            except Exception:
                answer = format_exc()
            parent.send(answer)
        except (EOFError, ConnectionError):
            return
        gc.collect()


if __name__ == "__main__":
    main()
