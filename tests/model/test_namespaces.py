import pytest

from bot.model.namespaces import in_one_unit


@pytest.mark.parametrize(
    ("entry", "values", "shown"),
    [
        ("requests.cpu", (6000, 6500), ["6", "6.5"]),
        ("cpu", (100, 500), ["100m", "500m"]),
        ("limits.memory", (7680 * 2**20, 2**33), ["7.5Gi", "8Gi"]),
        ("memory", (100 * 2**20, 2**30), ["100Mi", "1024Mi"]),
        ("count/pods", (3, 10), ["3", "10"]),
    ],
)
def test_a_quotas_figures_share_a_unit(entry, values, shown):
    assert in_one_unit(entry, *values) == shown
