"""`@pendingbot web shop`, which works in threads, where Slack allows no command."""

from typing import Any

from slack_bolt import App

from bot.model.errors import Refusal
from bot.services.ask.requests import AboutCluster, AboutTalk, Request
from bot.services.common.recent import Recent
from bot.services.watchdog.actions import AlertActions
from bot.slack.conversation import Conversation
from bot.slack.errors import SlackFailure
from bot.slack.history import read_thread
from handlers.query.cleaning import from_slack
from handlers.query.forecast_words import ForecastAsked, parse_forecast
from handlers.query.parsing import parse, parse_reply
from handlers.slack.dispatcher import Dispatcher
from handlers.slack.payloads import Payload, about_message, last_answered, own_payload


def register(app: App, dispatcher: Dispatcher, alerts: AlertActions) -> None:
    seen, bot_user = Recent(10_000), dispatcher.runtime.workspace.bot_user

    @app.event("app_mention")
    def mentioned(event: dict[str, Any], body: dict[str, Any]) -> None:
        if event.get("bot_id") or not event.get("user"):  # two bots could answer each other for ever
            return
        if not seen.add((event["channel"], event["ts"])):
            return
        thread_ts = event.get("thread_ts") or event["ts"]
        conversation = dispatcher.conversation(event["channel"], event["user"], thread_ts, asked_ts=event["ts"])
        team = event.get("user_team") or event.get("team") or body.get("team_id")
        dispatcher.send_rejection(
            conversation, dispatcher.submit("mention", conversation, team, lambda: read(event, conversation, thread_ts))
        )

    def read(event: Payload, conversation: Conversation, thread_ts: str) -> Request | ForecastAsked | None:
        if answered_elsewhere(event["channel"], thread_ts, event["ts"]):
            return None
        text = event.get("text", "")
        if asked := parse_forecast(text, dispatcher.asker.knows):
            return asked
        if thread_ts == event["ts"]:
            return parse(text)
        request = parse_reply(text)
        if stands_alone(request, text, event["channel"]):
            return parse(text)
        if (status := alerts.recheck(event["channel"], thread_ts)) is None:
            return subject_of(event["channel"], thread_ts, request)
        conversation.post_message(status)  # its metadata marks the mention as answered
        return None

    def stands_alone(request: Request, text: str, channel: str) -> bool:
        """Whether a mention in a thread names something, and so is not about that thread."""
        if request == AboutCluster():
            return False
        if not isinstance(request, AboutTalk) and not (isinstance(request, AboutCluster) and request.readings[1:]):
            return True  # help, pasted output, or a form that leaves no doubt, such as shop/web
        return bool(dispatcher.asker.topic(from_slack(text), channel, in_thread=True).questions)

    def answered_elsewhere(channel: str, thread_ts: str, asked_ts: str) -> bool:
        """Whether the thread already has an answer to this mention.

        Slack may deliver an event again, or an edit of it, to any replica, and in Socket Mode Bolt cannot see that it
        is a retry.
        """
        try:
            replies = read_thread(app.client, channel, thread_ts, oldest=asked_ts)
        except SlackFailure:
            return False  # a second answer is better than none
        return any(own_payload(reply, bot_user).get("asked") == asked_ts for reply in replies)

    def subject_of(channel: str, thread_ts: str, request: Request) -> Request:
        """In a thread that is not ours, a word or two that could be a name are taken for one."""
        as_name = request if isinstance(request, AboutCluster) and request.readings[0].name else None
        try:
            messages = read_thread(app.client, channel, thread_ts)
        except SlackFailure as failure:
            if as_name:
                return as_name
            raise Refusal(f"I cannot read this thread ({failure.code}), so name the pod, such as: web shop.") from None
        return last_answered(messages, bot_user) or as_name or about_message(messages[0], bot_user)
