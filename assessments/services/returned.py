"""Finding the submissions that left review unsigned."""

from assessments.models import ReturnedSubmission, Revision


def find_returned(revision: Revision, sha256: str) -> ReturnedSubmission | None:
    submission = revision.returned_submissions.filter(sha256=sha256).order_by("pk").last()
    if submission:
        submission.revision = revision
    return submission


def last_rejected(
    revision: Revision, last_independent: Revision | None, returned: ReturnedSubmission | None = None
) -> ReturnedSubmission | None:
    """The last rejection since an independent signature that came before the revision, or before `returned`."""
    first = last_independent.number + 1 if last_independent else 1
    if first == revision.number and not revision.returned:
        return None
    rejected = ReturnedSubmission.objects.filter(
        revision__assessment=revision.assessment_id, revision__number__range=(first, revision.number), how="rejected"
    )
    return (rejected.filter(pk__lt=returned.pk) if returned else rejected).order_by("pk").last()
