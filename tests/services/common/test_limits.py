import threading

from bot.services.common.rate_limit import SlidingWindow
from bot.services.common.recent import Recent
from bot.services.common.workers import WorkerPool


def test_a_rate_limit_is_for_each_person_and_slides():
    limit = SlidingWindow(2, 60)

    assert [limit.allows("a", at) for at in (0, 30, 59, 60, 61, 90)] == [True, True, False, True, False, True]
    assert limit.allows("b", 90)


def test_only_recent_keys_are_remembered():
    recent = Recent(2)

    assert [recent.add(key) for key in "aabca"] == [True, False, True, True, True]


def test_a_full_pool_refuses_and_a_closing_one_finishes_its_work():
    pool, go, done = WorkerPool(workers=1, max_jobs=3), threading.Event(), []

    taken = [pool.submit(job) for job in (go.wait, lambda: 1 / 0, lambda: done.append("last"), done.clear)]
    go.set()
    pool.close()

    assert taken == [True, True, True, False]
    assert done == ["last"]
    assert not pool.submit(done.clear)
