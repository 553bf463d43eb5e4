"""A message as each kind of channel takes it. What people typed goes only where it is shown as plain text."""

from collections.abc import Callable
from datetime import UTC
from html import escape
from typing import Any

from fieldkit.wording import listed
from outbox.links import link
from outbox.models import Channel, Kind, Message

LINK = "Open in Readygate"
CHAT_LENGTH = 3000  # Slack's limit for a block, which also keeps a card within Teams' 28 KB
NAMED = 5  # subjects in a chat message


def _chat_text(message: Message) -> str:
    if message.count < 2:
        return message.text
    titles = [subject["title"] for subject in message.subjects[:NAMED]]
    more = [f"{message.count - NAMED:,} more"] if message.count > NAMED else []
    return f"{message.text}\n{listed(titles + more)}"


def _cut(text: str) -> str:
    return text if len(text) <= CHAT_LENGTH else f"{text[: CHAT_LENGTH - 1]}…"


def slack(message: Message, channel: Channel) -> dict[str, Any]:
    text = _cut(escape(_chat_text(message), quote=False))
    opener = f"<{escape(link(message.path, channel.team_id), quote=False)}|{LINK}>"
    return {
        "text": text,  # beside blocks, it is shown only in notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
            {"type": "context", "elements": [{"type": "mrkdwn", "text": opener, "verbatim": True}]},
        ],
    }


def teams(message: Message, channel: Channel) -> dict[str, Any]:
    # A TextBlock would read Markdown, and a TextRun does not. A mention needs an entity, which no card has.
    run = {"type": "TextRun", "text": _cut(_chat_text(message))}
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]}],
        "actions": [{"type": "Action.OpenUrl", "title": LINK, "url": link(message.path, channel.team_id)}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def webhook(message: Message, channel: Channel) -> dict[str, Any]:
    subjects = [
        {name: fact for name, fact in subject.items() if name not in ("event", "path")}
        | {"url": link(subject["path"], channel.team_id)}
        for subject in message.subjects
    ]
    return {
        "type": message.event,
        "timestamp": f"{message.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "data": {
            "team": channel.team.name,
            "text": message.text,
            "url": link(message.path, channel.team_id),
            "count": message.count,
            "subjects": subjects,
        },
    }


BY_KIND: dict[str, Callable[[Message, Channel], dict[str, Any]]] = {
    Kind.SLACK: slack,
    Kind.TEAMS: teams,
    Kind.WEBHOOK: webhook,
}
