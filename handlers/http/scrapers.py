"""Who may read names on the HTTP port. Anyone in the cluster can reach it, so the others get only counts."""

import hmac
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from wsgiref.types import WSGIEnvironment

from prometheus_client import Metric
from prometheus_client.registry import Collector

from bot.services.common import metrics

WITHHELD = "(name withheld)"
# Not all of 127.0.0.0/8: a mesh's sidecar forwards other pods' requests from such addresses.
_OWN_ADDRESSES = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:\d+)?")  # a tunnel passes on its public name


def is_trusted(environ: WSGIEnvironment, token_file: str) -> bool:
    """With a token file, whoever sends that token. Without one, a client on this machine."""
    if not token_file:
        return environ.get("REMOTE_ADDR") in _OWN_ADDRESSES and bool(_OWN_HOST.fullmatch(environ.get("HTTP_HOST", "")))
    try:
        token = Path(token_file).read_bytes().strip()  # each time, since its Secret may be rotated
    except OSError:
        return False
    scheme, _, sent = environ.get("HTTP_AUTHORIZATION", "").encode().partition(b" ")
    return bool(token) and scheme.lower() == b"bearer" and hmac.compare_digest(sent.strip(), token)


class WithoutNames(Collector):
    """All the metrics, with the short pods summed over workloads. A rule on them still fires."""

    def collect(self) -> Iterator[Metric]:
        named = {family.name for family in metrics.SHORT_PODS.describe()}
        for family in metrics.REGISTRY.collect():
            yield _summed(family) if family.name in named else family


def _summed(family: Metric) -> Metric:
    sums = Counter[tuple[tuple[str, str], ...]]()
    for sample in family.samples:
        sums[tuple((sample.labels | {"namespace": WITHHELD, "workload": WITHHELD}).items())] += int(sample.value)
    summed = Metric(family.name, family.documentation, family.type)
    for labels, value in sums.items():
        summed.add_sample(family.name, dict(labels), value)
    return summed
