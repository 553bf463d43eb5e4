"""Messages that leave the server: mail, chat and webhooks."""
