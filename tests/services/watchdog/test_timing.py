import threading
from types import SimpleNamespace

from bot.services.watchdog import heartbeat, rate_limiter
from bot.services.watchdog.heartbeat import Heartbeat
from bot.services.watchdog.rate_limiter import RateLimiter


def test_a_channel_gets_a_turn_a_second_and_none_while_slack_says_to_wait(monkeypatch):
    waits, stopping = [], threading.Event()
    monkeypatch.setattr(rate_limiter, "time", SimpleNamespace(monotonic=lambda: 100))
    monkeypatch.setattr(stopping, "wait", waits.append)
    limiter = RateLimiter(1, stopping)

    assert [limiter.acquire("C1", 102) for _ in range(4)] == [True, True, True, False]
    limiter.delay("C2", 30)
    assert [limiter.acquire("C2", 125), limiter.acquire("C3", 125), limiter.acquire("C2", 130)] == [False, True, True]
    assert waits == [0, 1, 2, 0, 30]


def test_a_job_that_never_ends_fails_the_health_check(monkeypatch):
    clock, seen = SimpleNamespace(now=0), []
    monkeypatch.setattr(heartbeat, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def job():
        for clock.now in (200, 300):
            seen.append(beat.problem())

    beat = Heartbeat(job, 30)
    beat.run()

    assert [*seen, beat.problem()] == ["", "no run has ended for 300 s", ""]
