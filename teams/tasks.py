from celery import shared_task

from teams import accounts


@shared_task(autoretry_for=(OSError,), retry_backoff=15, max_retries=5)
def mail_recovery_link(email: str) -> None:
    """Queued for any address, so that neither the response nor its timing shows whether it has an account."""
    accounts.mail_recovery_link(email)
