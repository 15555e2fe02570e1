"""The parts of a running bot that its handlers share."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from apscheduler.schedulers.background import BackgroundScheduler
from slack_sdk import WebClient

from bot.cluster.informer import Cache
from bot.config import Config
from bot.services.common.availability import Availability
from bot.services.common.cpu_queue import CpuQueue
from bot.services.common.health import Health
from bot.services.common.surveys import Surveys
from bot.services.common.workers import WorkerPool
from bot.slack.poster import Poster
from bot.slack.workspace import Workspace


@dataclass(frozen=True)
class Runtime:
    config: Config
    caches: Mapping[str, Cache]  # by cluster name, in the config's order
    poster: Poster  # waits out a rate limit or a short outage
    direct_poster: Poster  # one attempt, no waiting
    client: WebClient | None  # None with --no-slack
    workspace: Workspace  # empty but for Slack's listeners, which are registered once the bot has signed in
    socket: Availability | None  # whether the Socket Mode connection is open; None in the other modes
    surveys: Mapping[str, Surveys]  # by cluster name
    cpu_queue: CpuQueue
    pool: WorkerPool
    click_pool: WorkerPool  # so that a fix never waits behind questions
    scheduler: BackgroundScheduler
    stopping: threading.Event
    health: Health
    on_stop: ExitStack  # its callbacks run once the pools and the scheduler have finished their work
