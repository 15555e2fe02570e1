"""Dispatches Slack's questions: checks the limits, runs them on the worker pool, and defers them while caches load."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from bot.forecast.questions import AboutManifest
from bot.model.errors import NoSuchName, NotPending, Refusal
from bot.model.words import listed
from bot.render.blocks import notice
from bot.services.ask.answer import answer
from bot.services.ask.asker import Asker, StillLoading
from bot.services.ask.caveats import why_unread
from bot.services.ask.incidents import Incidents
from bot.services.ask.requests import Request
from bot.services.common import metrics
from bot.services.common.rate_limit import SlidingWindow
from bot.services.forecast.forecaster import Forecaster
from bot.slack.conversation import Conversation
from bot.slack.errors import SlackFailure
from bot.slack.poster import ToResponseUrl, ToUser
from handlers.query.forecast_words import ForecastAsked
from handlers.query.parsing import parse
from handlers.runtime import Runtime

log = logging.getLogger(__name__)
MAX_QUESTIONS_PER_MINUTE = 60  # for each person, on each replica
MAX_WAITING = 200
MAX_WAIT_SECONDS = 600
_OUTSIDER = "I answer only people of the workspace or organisation that I am installed in."


@dataclass(frozen=True)
class _Job:
    via: str
    conversation: Conversation
    team: str | None  # the workspace of the person who asked
    read: Callable[[], Request | ForecastAsked | None]  # parses the question; None if it has already been answered
    asked_at: float
    seen_readiness: object = None  # the clusters' readiness when it last had to wait


class Dispatcher:
    def __init__(self, runtime: Runtime, asker: Asker, incidents: Incidents) -> None:
        self.runtime = runtime
        self.asker = asker
        self._incidents = incidents
        self._forecaster = Forecaster(runtime.stopping)
        self._questions = SlidingWindow(MAX_QUESTIONS_PER_MINUTE, 60)
        self._rejections = SlidingWindow(1, 60)
        self._waiting: list[_Job] = []
        self._lock = threading.Lock()
        runtime.scheduler.add_job(self._resume_waiting, "interval", seconds=0.5, name="waiting questions")
        runtime.on_stop.callback(self._cancel_waiting)

    def conversation(
        self, channel: str, user: str, thread_ts: str | None = None, response_url: str = "", asked_ts: str = ""
    ) -> Conversation:
        bot_name, scope = self.runtime.workspace.bot_name, partial(self.runtime.config.slack.may_ask, channel)
        return Conversation(self.runtime.poster, bot_name, channel, user, thread_ts, response_url, asked_ts, scope)

    def submit(
        self, via: str, conversation: Conversation, team: str | None, read: Callable[[], Request | ForecastAsked | None]
    ) -> str:
        """Queues a question without blocking. Returns why it was rejected, or "" if it was accepted."""
        now = time.monotonic()
        if not self.runtime.workspace.may_include(team):
            outcome, rejection = "outsider", _OUTSIDER
        elif not self._questions.allows(conversation.user, now):
            outcome, rejection = (
                "too-fast",
                f"The limit is {MAX_QUESTIONS_PER_MINUTE} questions a minute; ask again shortly.",
            )
        elif not self.runtime.pool.submit(partial(self._run, _Job(via, conversation, team, read, now))):
            outcome, rejection = "busy", "I have too many questions in hand; ask again shortly."
        else:
            return ""
        _record(via, conversation, outcome)
        return rejection

    def send_rejection(self, conversation: Conversation, rejection: str) -> None:
        """Tells the user of a rejection, at most once a minute, for requests whose ack cannot carry text.

        It is sent from the scheduler, because the worker pool may be full.
        """
        if not rejection or not self._rejections.allows(conversation.user, time.monotonic()):
            return
        to = (
            ToResponseUrl(conversation.response_url)
            if conversation.response_url
            else ToUser(conversation.channel, conversation.user, conversation.thread_ts)
        )
        send = partial(self.runtime.direct_poster.send, to, notice(rejection))
        self.runtime.scheduler.add_job(send, name="rejecting a question")

    def _run(self, job: _Job) -> None:
        try:
            outcome = self._turn_away(job) or self._try_to_answer(job)
        except SlackFailure as failure:
            outcome = "undelivered"
            metrics.SLACK_FAILURES.labels(type(failure).__name__).inc()
            log.error("An answer could not be delivered: %s", failure)
        if outcome:
            metrics.ANSWER_SECONDS.labels(job.via).observe(time.monotonic() - job.asked_at)
            _record(job.via, job.conversation, outcome)

    def _turn_away(self, job: _Job) -> str:
        """Returns the outcome for the metrics, or "" if the person is one of ours. On Grid that can take a request."""
        try:
            if self.runtime.workspace.includes(job.conversation.user, job.team):
                return ""
            outcome, rejection = "outsider", _OUTSIDER
        except Refusal as refusal:
            outcome, rejection = "refused", str(refusal)
        self.send_rejection(job.conversation, rejection)
        return outcome

    def _try_to_answer(self, job: _Job) -> str:
        """Returns the outcome for the metrics, or "" if the question was deferred or needs no answer."""
        readiness = self.asker.readiness()
        try:
            if (request := job.read()) is None:
                return ""
            job = replace(job, read=lambda: request)
            self._answer(request, job.conversation)
        except StillLoading as loading:
            return self._defer(job, str(loading), readiness)
        except SlackFailure:
            raise
        except Refusal as refusal:
            job.conversation.reply_privately(notice(str(refusal)))
            return "answered" if isinstance(refusal, NotPending) else "refused"
        except Exception:
            log.exception("A question failed.")
            job.conversation.reply_privately(notice("That hit a bug in pendingbot. Its log has the details."))
            return "failed"
        return "answered"

    def _answer(self, request: Request | ForecastAsked, conversation: Conversation) -> None:
        if not isinstance(request, ForecastAsked):
            answer(request, conversation, self.asker, self._incidents, self.runtime.config)
            return
        caches, unread = self.asker.caches_of(request.cluster)
        if unread:  # the same name may be there too
            known = listed(cache.site.cluster for cache in caches)
            state = " ".join(map(why_unread, unread))
            if not any(cache.problem() for cache in unread):
                raise StillLoading(state)
            if isinstance(request.question, AboutManifest):
                raise Refusal(f"{state} For {known}, say so with --cluster.")
        try:
            self._forecaster.answer(request.question, caches, conversation)
        except NoSuchName as missing:
            if not request.otherwise:
                raise NoSuchName(" ".join((str(missing), *map(why_unread, unread)))) from None
            try:
                self._answer(parse(request.otherwise), conversation)
            except NoSuchName:
                raise missing from None

    def _defer(self, job: _Job, state: str, readiness: object) -> str:
        if _overdue(job) or len(self._waiting) >= MAX_WAITING:
            job.conversation.reply_privately(notice(state, "Ask again later."))
            return "unready"
        try:
            if job.seen_readiness is None:
                job.conversation.reply_privately(notice(state, "I will answer as soon as it is loaded."))
        finally:
            with self._lock:  # a deferred job holds no worker, so a cluster that is down slows no other
                self._waiting.append(replace(job, seen_readiness=readiness))
        return ""

    def _resume_waiting(self) -> None:
        readiness, submit = self.asker.readiness(), self.runtime.pool.submit
        with self._lock:
            self._waiting = [
                job
                for job in self._waiting
                if not ((job.seen_readiness != readiness or _overdue(job)) and submit(partial(self._run, job)))
            ]

    def _cancel_waiting(self) -> None:
        deadline = time.monotonic() + 5
        for job in self._waiting:
            if time.monotonic() < deadline:
                with contextlib.suppress(SlackFailure):
                    job.conversation.reply_privately(notice("I was stopped before I could answer; please ask again."))


def _overdue(job: _Job) -> bool:
    return time.monotonic() - job.asked_at > MAX_WAIT_SECONDS


def _record(via: str, conversation: Conversation, outcome: str) -> None:
    metrics.QUESTIONS.labels(via, outcome).inc()
    fields = {"event": "question", "via": via, "user": conversation.user, "channel": conversation.channel}
    log.info("A question ended as %s.", outcome, extra=fields | {"outcome": outcome})
