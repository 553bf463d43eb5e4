from celery import shared_task

from teams import accounts


@shared_task(autoretry_for=(OSError,), retry_backoff=15, max_retries=5)
def mail_recovery_link(email: str) -> None:
    """Queued for any address, so that neither the page nor its speed tells which have an account."""
    accounts.mail_recovery_link(email)
