"""Receiving uploads to disk, never to memory."""

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler


class CappedUploadHandler(TemporaryFileUploadHandler):
    """Keeps one byte more of a file than `MAX_EVIDENCE_BYTES`, and drops the rest.

    The file then arrives too large, so it is refused by name while the request's other files and fields survive.
    """

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        room = max(0, settings.MAX_EVIDENCE_BYTES + 1 - start)
        super().receive_data_chunk(raw_data[:room], start)
