"""The JSON body for each kind of channel. Text that people typed goes only in fields that are shown as plain text."""

from collections.abc import Callable
from datetime import UTC
from html import escape
from typing import Any

from fieldkit.wording import listed
from outbox.links import team_url
from outbox.models import Channel, ChannelKind, Message

LINK_TEXT = "Open in Readygate"
MAX_CHAT_LENGTH = 3000  # Slack's limit for a block, which also keeps a card within Teams' 28 KB
MAX_LISTED = 5  # of a message's `subjects`, in a chat


def _chat_text(message: Message) -> str:
    if message.count < 2:
        return message.text
    titles = [subject["title"] for subject in message.subjects[:MAX_LISTED]]
    more = [f"{message.count - MAX_LISTED:,} more"] if message.count > MAX_LISTED else []
    return f"{message.text}\n{listed(titles + more)}"


def _truncate(text: str) -> str:
    return text if len(text) <= MAX_CHAT_LENGTH else f"{text[: MAX_CHAT_LENGTH - 1]}…"


def slack(message: Message, channel: Channel) -> dict[str, Any]:
    text = _truncate(escape(_chat_text(message), quote=False))
    link = f"<{escape(team_url(message.path, channel.team_id), quote=False)}|{LINK_TEXT}>"
    return {
        "text": text,  # beside blocks, it is shown only in notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
            {"type": "context", "elements": [{"type": "mrkdwn", "text": link, "verbatim": True}]},
        ],
    }


def teams(message: Message, channel: Channel) -> dict[str, Any]:
    # A TextBlock would read Markdown, and a TextRun does not. A mention needs an entity, which no card has.
    run = {"type": "TextRun", "text": _truncate(_chat_text(message))}
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]}],
        "actions": [{"type": "Action.OpenUrl", "title": LINK_TEXT, "url": team_url(message.path, channel.team_id)}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def webhook(message: Message, channel: Channel) -> dict[str, Any]:
    subjects = [
        {name: fact for name, fact in subject.items() if name not in ("event", "path")}
        | {"url": team_url(subject["path"], channel.team_id)}
        for subject in message.subjects
    ]
    return {
        "type": message.event,
        "timestamp": f"{message.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "data": {
            "team": channel.team.name,
            "text": message.text,
            "url": team_url(message.path, channel.team_id),
            "count": message.count,
            "subjects": subjects,
        },
    }


BY_KIND: dict[str, Callable[[Message, Channel], dict[str, Any]]] = {
    ChannelKind.SLACK: slack,
    ChannelKind.TEAMS: teams,
    ChannelKind.WEBHOOK: webhook,
}
