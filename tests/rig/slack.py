"""A local stand-in for Slack that real Bolt connects to: user actions, the bot's messages, and injected faults."""

import contextlib
import time
import uuid

from tests.rig.child import wait_for
from tests.rig.slack_delivery import SIGNING_SECRET, SignedHttp, SocketMode
from tests.rig.slack_http import APP_TOKEN, BOT_TOKEN, Fault, WebApi
from tests.rig.slack_workspace import APP_ID, BOT_USER, CHANNEL, MANIFEST, TEAM, USER, ResponseUrl, Workspace

COMMAND = MANIFEST["features"]["slash_commands"][0]["command"]
SHORTCUT = MANIFEST["features"]["shortcuts"][0]["callback_id"]


class Slack(Workspace):
    def __enter__(self):
        self.sockets = SocketMode()
        self.api = WebApi(self, self.sockets.url, faults=[], calls=[])
        self.api.start()
        self._routes = [self.api]
        self._delivery = self.sockets
        self._last_mention = None
        return self

    def __exit__(self, *_):
        for route in self._routes:
            route.stop()
        self.sockets.stop()

    def environment(self, mode="socket"):
        secret = {"socket": {"SLACK_APP_TOKEN": APP_TOKEN}, "http": {"SLACK_SIGNING_SECRET": SIGNING_SECRET}}[mode]
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, **self.api.environment, **secret}

    def route(self):
        """Another address of the Web API, for one replica: start it with `route.environment`, and use `route.cut()`.

        Response URLs keep the first address, so that replica refuses them as foreign.
        """
        self._routes.append(route := WebApi(self, self.sockets.url, self.api.faults, self.api.calls))
        route.start()
        return route

    def deliver_to(self, url, **signing):
        """Switches delivery from Socket Mode to HTTP. Pass `secret` for a wrong signature, or `age` for a stale one."""
        self._delivery = SignedHttp(url, **signing)

    # What people do. Each action returns the app's Ack.

    def command(self, text="", user=USER, channel=CHANNEL, team=TEAM):
        payload = {"command": COMMAND, "text": text, "user_id": user, "channel_id": channel, "team_id": team}
        payload |= {"enterprise_id": self.enterprise} if self.enterprise else {}
        payload |= {"is_enterprise_install": str(self.org_wide).lower()}
        ack = self._delivery.deliver("slash_commands", payload | self._reply_fields(channel, user), 0)
        if ack.ok and (ack.body.get("text") or ack.body.get("blocks")):
            self.reply(channel, user, ack.body)
        return ack

    def click(self, message, button, user=USER, team=TEAM, value=None):
        """`button` is an action_id, part of a label, or one of `message.buttons` kept from before an edit.

        `team` is the clicker's workspace; `value` replaces the button's own.
        """
        if isinstance(button, str):
            matches = [b for b in message.buttons if button == b.get("action_id") or button in b["text"]["text"]]
            assert matches, f"no button {button!r} in {message}"
            button = matches[0]
        holder = next((b for b in message.blocks if button in [*b.get("elements", ()), b.get("accessory")]), {})
        action = {key: button[key] for key in ("type", "action_id", "text", "value", "style") if key in button}
        action |= {"block_id": holder.get("block_id", "auto"), "action_ts": f"{time.time():.6f}"}
        container = {"type": "message", "message_ts": message.ts, "channel_id": message.channel}
        container |= {"is_ephemeral": bool(message.only_for)}
        container |= {"thread_ts": message.thread_ts} if message.thread_ts else {}
        actions = [action if value is None else action | {"value": value}]
        return self._interact("block_actions", message, user, team, container=container, actions=actions)

    def shortcut(self, message, user=USER, team=TEAM):
        return self._interact("message_action", message, user, team, callback_id=SHORTCUT, message_ts=message.ts)

    def mention(self, text="", thread_ts=None, user=USER, channel=CHANNEL, user_team=TEAM, retry=0, edited=False):
        """Says `@pendingbot text`. `retry` delivers the last mention again, and `edited` rewrites it."""
        text = f"<@{BOT_USER}> {text}".strip()
        event_id = f"Ev{uuid.uuid4().hex[:10].upper()}"
        if self._last_mention and (retry or edited):
            message, last_id = self._last_mention
            message.text, event_id = (text, event_id) if edited else (message.text, last_id)
        else:
            message = self.say(text, channel, user, thread_ts=thread_ts)
        self._last_mention = message, event_id
        event = message.wire() | {"type": "app_mention", "channel": message.channel, "event_ts": message.ts}
        event |= {"team": user_team, "user_team": user_team}
        event |= {"edited": {"user": user, "ts": f"{time.time():.6f}"}} if edited else {}
        install = {"enterprise_id": self.enterprise, "team_id": None if self.org_wide else TEAM}
        payload = {
            "type": "event_callback", "team_id": TEAM, "api_app_id": APP_ID, "event_id": event_id, "event": event,
            "authorizations": [install | {"user_id": BOT_USER, "is_bot": True, "is_enterprise_install": self.org_wide}],
        }  # fmt: skip
        ack = self._delivery.deliver("events_api", payload, retry)
        ack.message = message
        return ack

    def say(self, text="", channel=CHANNEL, user=USER, **content):
        """A message from someone else, such as an alert with `attachments` and a `bot_id`. The app is not told."""
        return self.store(channel, user, text=text, **content)

    def delete(self, message):
        with self.lock:
            self.log.remove(message)

    # What people see of the bot.

    def messages(self, channel=None):
        """All that the bot has said, threaded and ephemeral too."""
        with self.lock:
            return [m for m in self.log if m.user == BOT_USER and channel in (None, m.channel)]

    def parents(self, channel=None):
        """The bot's top-level messages that everyone can see."""
        return [m for m in self.messages(channel) if not m.thread_ts and not m.only_for]

    def thread(self, parent):
        """The bot's replies that everyone can see."""
        return [m for m in self.messages(parent.channel) if m.thread_ts == parent.ts and not m.only_for]

    def ephemerals(self, user=None):
        return [m for m in self.messages() if m.only_for and user in (None, m.only_for)]

    def transcript(self):
        return "\n".join(map(repr, self.messages()))

    def wait_for(self, text="", seconds=60, after=None, **fields):
        """The bot's first message that shows `text` and has such `channel`, `thread_ts` or `only_for`.

        With `after`, only messages later than that one count.
        """

        def wanted(message):
            if after and float(message.ts) <= float(after.ts):
                return False
            return text in message.plain and all(getattr(message, name) == value for name, value in fields.items())

        try:
            return wait_for(lambda: next(filter(wanted, self.messages()), None), "message", seconds)
        except TimeoutError:
            raise AssertionError(f"no message with {text!r} and {fields}; the bot said:\n{self.transcript()}") from None

    def calls(self, method):
        """Every request for that method, failed ones too."""
        return [call for call in self.api.calls if call.method == method]

    # Fault injection.

    def fail(self, method="chat.postMessage", **how):
        """Makes calls of this method fail. `how` are the fields of Fault."""
        self.api.faults.append(fault := Fault(method, **how))
        return fault

    @contextlib.contextmanager
    def outage(self):
        """Connections are refused, and open sockets are cut."""
        with contextlib.ExitStack() as cuts:
            for route in self._routes:
                cuts.enter_context(route.cut())
            self.sockets.drop()
            yield

    def _interact(self, kind, message, user, team, **fields):
        payload = {
            "type": kind, "team": None if self.org_wide else {"id": TEAM}, "user": {"id": user, "team_id": team},
            "enterprise": self.enterprise and {"id": self.enterprise},  # the app's, whoever clicks
            "is_enterprise_install": self.org_wide,
            "channel": {"id": message.channel},
            **({} if message.only_for else {"message": message.wire()}),
            **self._reply_fields(message.channel, user, clicked=message if kind == "block_actions" else None),
        }  # fmt: skip
        return self._delivery.deliver("interactive", payload | fields, 0)

    def _reply_fields(self, channel, user, clicked=None):
        """The payload fields that let the app reply, including a new response_url."""
        with self.lock:
            self.response_urls.append(ResponseUrl(channel, user, clicked))
            url = f"{self.api.url}/respond/{len(self.response_urls) - 1}"
        return {"api_app_id": APP_ID, "response_url": url, "trigger_id": uuid.uuid4().hex}
