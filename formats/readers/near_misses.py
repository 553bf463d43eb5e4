"""Files that no reader takes, but that may hold something which one would. Each is kept, with what to do."""

from formats import wrapping
from formats.documents import Plain
from formats.incoming import Incoming

READ_UNZIPPED = (".xml", ".json", ".jsonl", ".csv", ".tsv", ".xlsx", ".eval")
OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}


def read(file: Incoming) -> Plain | None:
    if file.is_gzip:
        return Plain(cause="it is gzipped. To have a report read, unpack it with gunzip and add that")
    if (archive := file.archive()) is not None:
        holds_reports = any(name.lower().endswith(READ_UNZIPPED) for name in archive.members)
        if holds_reports and OFFICE_MEMBERS.isdisjoint(archive.members):
            return Plain(
                cause="only Inspect, Harbor and AgentDojo runs are read from a zip. "
                "To have other reports read, unzip it and add them"
            )
        return None
    # A README quotes JSON too.
    cause = "" if file.name.lower().endswith(".md") else wrapping.advice(file.head)
    return Plain(cause=cause) if cause else None
