"""Reads messages back from Slack.

Slack has no idempotency key, so each alert carries an id in its metadata. After a crash or a timeout, a search for that
id shows whether it was posted.
"""

import html
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from slack_sdk import WebClient

from bot.slack.error_mapping import slack_errors
from bot.slack.poster import Metadata

MAX_PAGES = 10
_EVENT = "pendingbot_alert"


class Tag(Struct, frozen=True, omit_defaults=True):
    """The metadata of one of the watchdog's posts. The whole workspace can read it, so it holds no names."""

    id: str
    cluster: str = ""  # a digest of its name and the bot's namespace
    subjects: str = ""  # of a parent or an escalation: the first few that are announced, each as key=severity
    members: str = ""  # of a reply: the keys of the first few subjects that its alert has by then
    ended: bool = False  # it tells of its alert's end
    uid: str = ""  # a digest of the UID of the cluster's kube-system; empty while that has not been read


class Posted(Struct, frozen=True):
    channel: str
    ts: str
    thread_ts: str  # a parent's is its own ts
    at: float
    tag: Tag
    has_buttons: bool
    first_line: str


def metadata_of(tag: Tag) -> Metadata:
    return {"event_type": _EVENT, "event_payload": msgspec.to_builtins(tag)}


def own_posts(client: WebClient, bot_user: str, channel: str, thread_ts: str, oldest: int) -> Iterator[Posted]:
    """The watchdog's posts in a channel, newest first, or in a thread, with its parent.

    Raises BadCredentials with no history scope.
    """
    query: dict[str, Any] = {"channel": channel, "oldest": str(oldest), "include_all_metadata": True, "limit": 200}
    for _ in range(MAX_PAGES):
        with slack_errors():
            if thread_ts:
                page = client.conversations_replies(ts=thread_ts, **query)
            else:
                page = client.conversations_history(**query)
        for message in page["messages"]:
            if message.get("user") == bot_user and message.get("metadata", {}).get("event_type") == _EVENT:
                yield _posted(channel, message)
        query["cursor"] = (page["response_metadata"] or {}).get("next_cursor")
        if not query["cursor"]:
            return


def _posted(channel: str, message: Mapping[str, Any]) -> Posted:
    tag = msgspec.convert(message["metadata"]["event_payload"], Tag)
    has_buttons = any(block.get("type") == "actions" for block in message.get("blocks", ()))
    ts, first_line = message["ts"], html.unescape(message.get("text", "").partition("\n")[0])
    return Posted(channel, ts, message.get("thread_ts", ts), float(ts), tag, has_buttons, first_line)


def read_thread(client: WebClient, channel: str, ts: str, oldest: str | None = None) -> list[dict[str, Any]]:
    """The parent and the first replies, as Slack sends them. It needs a history scope, which is optional."""
    with slack_errors():
        reply = client.conversations_replies(channel=channel, ts=ts, oldest=oldest, include_all_metadata=True)
    return list(reply["messages"])
