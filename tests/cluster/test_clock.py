import re
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest

from bot.cluster import clock as clock_module
from bot.cluster.clock import ServerClock
from bot.cluster.errors import ApiError
from bot.cluster.locks import ChangeLock
from bot.config import RateLimit

LEASE = "/apis/coordination.k8s.io/v1/namespaces/default/leases/pendingbot-changes-skewed"
EPOCH = 1_800_000_000.25


class Times:
    """Stands in for the time module. The true time is EPOCH + elapsed."""

    def __init__(self):
        self.clock, self.elapsed, self.local_ahead = ServerClock(), 0.0, 0.0

    def monotonic(self):
        return self.elapsed

    def time(self):
        return EPOCH + self.elapsed + self.local_ahead

    def request(self, there=0.01, back=0.01, server_ahead=0):
        sent_at, self.elapsed = self.elapsed, self.elapsed + there + back
        self.clock.observe(formatdate(EPOCH + sent_at + there + server_ahead, usegmt=True), sent_at, self.elapsed)

    def error(self):
        return round(self.clock.now().timestamp() - EPOCH - self.elapsed, 4)


@pytest.fixture
def times(monkeypatch):
    monkeypatch.setattr(clock_module, "time", fake := Times())
    return fake


def test_a_local_clock_that_agrees_is_used_as_it_is(times):
    for _ in range(100):
        assert times.error() == 0
        times.request(there=0.13)


@pytest.mark.parametrize("ahead", [1200, -1200, 1.5, -1.5])
def test_a_wrong_local_clock_gives_a_time_that_is_never_early_and_never_goes_back(times, ahead):
    times.local_ahead, told = ahead, []
    for _ in range(100):
        times.request()
        times.elapsed += 0.11
        told.append(times.clock.now())
        assert -0.02 <= times.error() <= 1

    assert told == sorted(told)
    assert times.error() < 0.1


def test_a_step_of_the_local_clock_changes_nothing(times):
    times.request()
    for times.local_ahead in (1200, -1200, 0):
        times.elapsed += 5
        assert 0 <= times.error() <= 1


def test_slow_responses(times):
    times.local_ahead = 1200
    times.request(there=25)
    assert 0 <= times.error() <= 1
    times.request()
    times.request(back=25)
    assert -0.1 <= times.error() <= 1


def test_of_two_servers_it_follows_the_later_until_that_is_gone(times):
    for _ in range(5):
        times.request(there=0.3, server_ahead=10)
        times.request()
        assert 10 <= times.error() <= 11
    times.elapsed += clock_module.SET_BACK_SECONDS
    times.request()
    assert times.error() == 0


@pytest.mark.parametrize("date", ["", "soon", "Tue, 99 Dec 2026 13:00:00 GMT"])
def test_a_malformed_date_is_ignored(times, date):
    times.clock.observe(date, 0, 0)
    assert times.error() == 0


def test_the_date_of_a_proxys_error_page_is_ignored(proxied):
    proxy, api = proxied(clock_ahead=timedelta(minutes=-20))
    api.version()
    proxy.refused = re.compile("")

    with pytest.raises(ApiError):
        api.version()

    assert (api.now() - datetime.now(UTC)).total_seconds() == pytest.approx(-1200, abs=60)


def test_a_lock_is_stamped_by_the_clusters_clock(world, proxied):
    _, api = proxied(clock_ahead=timedelta(minutes=20))

    ChangeLock(api, "skewed", RateLimit(1, timedelta(minutes=10))).take("a", "U1")

    lease = world.call("GET", LEASE)
    world.call("DELETE", LEASE)
    stamps = map(datetime.fromisoformat, (lease["spec"]["acquireTime"], lease["metadata"]["creationTimestamp"]))
    assert abs(next(stamps) - next(stamps)) < timedelta(minutes=1)
