"""Sending a message to a person, as plain text."""

import smtplib
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.encoding import force_str
from django.utils.text import Truncator

from outbox.errors import DeliveryError, OutageError
from outbox.links import team_url
from outbox.models import Message, Recipient
from teams.models import Member

MAX_LISTED = 20  # of a message's `subjects`, in one mail
MAX_SUBJECT_LENGTH = 120


def wants_mail(member: Member) -> bool:
    return not Recipient.objects.filter(member=member, wants_mail=False).exists()


def set_wants_mail(member: Member, *, wanted: bool) -> None:
    Recipient.objects.update_or_create(member=member, defaults={"wants_mail": wanted})


def send(message: Message, member: Member) -> None:
    """Mail it, unless the member has left or turned mail off since it was written."""
    if not (settings.SENDS_MAIL and member.is_active and member.user.is_active and wants_mail(member)):
        return
    try:
        _compose(message, member).send()
    except smtplib.SMTPRecipientsRefused as error:
        raise DeliveryError(f"The mail server refused the address: {_reply(*error.recipients.popitem()[1])}") from None
    except smtplib.SMTPDataError as error:
        raise DeliveryError(f"The mail server refused it: {_reply(error.smtp_code, error.smtp_error)}") from None
    except smtplib.SMTPResponseException as error:
        raise OutageError(f"The mail server answered {_reply(error.smtp_code, error.smtp_error)}") from None
    except OSError as error:
        raise OutageError(f"The mail server cannot be reached: {error.strerror or error}.") from None
    except ValueError as error:
        raise DeliveryError(f"The mail cannot be addressed: {error}") from None


def _compose(message: Message, member: Member) -> EmailMessage:
    named = message.subjects[:MAX_LISTED] if message.count > 1 else []
    context = {
        "text": message.text,
        "url": team_url(message.path, member.team_id),
        "named": [(subject["title"], team_url(subject["path"], member.team_id)) for subject in named],
        "more": message.count - len(named),
        "team": member.team,
        "settings_url": team_url(reverse("outbox:settings"), member.team_id),
    }
    body = render_to_string("outbox/mail.txt", context)
    # The subject must be one line, with nothing that a mail client would decode as an RFC 2047 encoded word.
    line = "".join(letter if letter.isprintable() else " " for letter in message.text).replace("=?", "= ?")
    headers = {
        "Message-ID": f"<{message.uid.hex}@{urlsplit(settings.BASE_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
    subject = Truncator(" ".join(line.split())).chars(MAX_SUBJECT_LENGTH)
    return EmailMessage(subject, body, to=[member.user.email], headers=headers)


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {force_str(text, errors='replace')}"
