from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from ledger import keys


class Command(BaseCommand):
    help = "Seal with a new key from now on. Old records still verify, as their public keys are kept."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            key_id = keys.rotate(timezone.now())
        except keys.SigningKeyError as error:
            raise CommandError(error) from None
        self.stdout.write(
            f"The signing key is now {key_id}. Back up the data folder, and hand out /signing-key.pem anew."
        )
