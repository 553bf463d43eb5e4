"""HTML to PDF/A. Only the child process of `records.pdf.process` imports this, and it needs no Django."""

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
from records.pdf.process import PdfJob, PdfResult

END_OF_PAGE_ONE = "end-of-page-one"  # an element's id


class MissingGlyphs(logging.Filter):
    """Collects the characters that no font has, which WeasyPrint reports only in its log."""

    def __init__(self) -> None:
        super().__init__()
        self.characters: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        match record.msg, record.args:
            case str(message), (str(character), int()) if message.startswith(".notdef"):
                self.characters.add(character)
                return False
        return True


class Typesetter:
    def __init__(self, stylesheet: Path) -> None:
        self.style = CSS(string=stylesheet.read_text(encoding="utf-8"))
        self.fonts = FontConfiguration()
        self.missing = MissingGlyphs()
        logging.getLogger("weasyprint").addFilter(self.missing)

    def run(self, job: PdfJob) -> PdfResult:
        page = HTML(string=job.html, url_fetcher=URLFetcher(allowed_protocols=()))
        document = page.render(font_config=self.fonts, stylesheets=[self.style])
        if job.must_fit and END_OF_PAGE_ONE not in document.pages[0].anchors:
            return PdfResult(fits=False)
        return self._write(document, job) if job.write else PdfResult(fits=True)

    def _write(self, document: Document, job: PdfJob) -> PdfResult:
        self.missing.characters = set()
        attachments = [
            Attachment(
                file_obj=BytesIO(file.content), name=file.name, description=file.description, relationship=file.role
            )
            for file in job.files
        ]
        pdf = document.write_pdf(pdf_variant="pdf/a-3u", attachments=attachments)
        if job.key and not self.missing.characters:
            pdf = signing.sign(pdf, ec.derive_private_key(job.key, ec.SECP256R1()))
        return PdfResult(fits=True, pdf=pdf, missing=frozenset(self.missing.characters))


def main() -> None:
    """Run jobs until the parent closes the connection, or ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig()
    parent = Connection(int(sys.argv[1]))
    typesetter = Typesetter(Path(sys.argv[2]))
    while True:
        try:
            job = parent.recv()
            try:
                result: PdfResult | str = typesetter.run(job)
            except Exception:
                result = format_exc()
            parent.send(result)
        except (EOFError, ConnectionError):
            return


if __name__ == "__main__":
    main()
