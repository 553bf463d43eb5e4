"""Messages that leave Readygate: mail, Slack, Teams and webhooks, sent from an outbox."""
