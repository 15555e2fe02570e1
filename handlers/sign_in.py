"""Signs in to Slack at the start. While Slack is down the bot waits, since a crash loop would slow its return."""

import logging
import os
import threading
from typing import NamedTuple

from slack_bolt import App

from bot.config import Config
from bot.slack.errors import MaybePosted, NotSent
from bot.slack.web import web_client
from bot.slack.workspace import Workspace, identify
from handlers.slack.connection import bolt_app
from handlers.slack.tokens import Tokens, explain_rejected_token

log = logging.getLogger(__name__)
RETRY_SECONDS = 3


class SignedIn(NamedTuple):
    workspace: Workspace
    app: App


class SignIn:
    """A failure that will not pass, such as a wrong token, raises Refusal."""

    def __init__(self, config: Config, tokens: Tokens) -> None:
        """Makes the first attempt, so that a wrong token stops the bot before it touches a cluster."""
        self.client = web_client(tokens.bot, os.environ.get("SLACK_API_URL"))
        self._teams, self._tokens = config.slack.teams, tokens
        self._outcome = self._attempt()
        if not isinstance(self._outcome, SignedIn):
            log.error("The bot cannot sign in to Slack. It keeps trying, and watches meanwhile. %s", self._outcome)

    def wait(self, stopping: threading.Event) -> SignedIn | None:
        """None if the bot is stopped first."""
        while not isinstance(outcome := self._outcome, SignedIn):
            if stopping.wait(max(RETRY_SECONDS, outcome.retry_after if isinstance(outcome, NotSent) else 0)):
                return None
            self._outcome = self._attempt()
        return outcome

    def _attempt(self) -> SignedIn | NotSent | MaybePosted:
        try:
            with explain_rejected_token("SLACK_BOT_TOKEN", "the app's bot token (xoxb-…)"):
                return SignedIn(identify(self.client, self._teams), bolt_app(self.client, self._tokens))
        except (NotSent, MaybePosted) as failure:
            return failure
