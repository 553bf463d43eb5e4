"""Receiving uploads to disk, never to memory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler


class CappedUploadHandler(TemporaryFileUploadHandler):
    """Keeps one byte more of a file than `MAX_EVIDENCE_BYTES`, and drops the rest.

    The file then arrives too large, so it is refused by name while the request's other files and fields survive.
    """

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        remaining = max(0, settings.MAX_EVIDENCE_BYTES + 1 - start)
        with self._delete_on_error():
            super().receive_data_chunk(raw_data[:remaining], start)

    def file_complete(self, file_size: int) -> UploadedFile | None:
        with self._delete_on_error():  # it writes the last bytes
            return super().file_complete(file_size)

    @contextmanager
    def _delete_on_error(self) -> Iterator[None]:
        """Free the disk at once after a failed write. Django would leave the file to the garbage collector."""
        try:
            yield
        except OSError:
            with suppress(OSError):  # closing tries the write again, and deletes the file all the same
                self.file.close()
            while self.request and self.request.read(self.chunk_size):
                pass  # drain the request, or a client that is still sending would not get the error
            raise
