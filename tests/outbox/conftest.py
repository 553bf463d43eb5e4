import socket
import threading
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tests.vendor import Reply


class MailServer:
    """On loopback. While it is down it holds its port and refuses connections."""

    def __init__(self):
        self.mails, self.refused = [], set()
        self._hold(0)

    def _hold(self, port):
        self.controller, self.holder = None, socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind(("127.0.0.1", port))
        self.port = self.holder.getsockname()[1]

    def up(self):
        self.holder.close()
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60)
        self.controller.start()
        return self

    def close(self):
        self.controller.stop() if self.controller else self.holder.close()

    def to(self, member):
        return [mail for mail in self.mails if mail["X-Envelope"] == member.user.email]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        mail["X-Envelope"] = ", ".join(envelope.rcpt_tos)
        mail.subject = mail["Subject"].strip()  # a long one starts on a line of its own
        self.mails.append(mail)
        return "250 OK"


@pytest.fixture
def smtp_down(settings):
    server = MailServer()
    settings.SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield server
    server.close()


@pytest.fixture
def smtp(smtp_down):
    return smtp_down.up()


@pytest.fixture
def silence():
    """A reply that does not come before the test ends."""
    ended = threading.Event()
    yield Reply(lambda stream: ended.wait())
    ended.set()
