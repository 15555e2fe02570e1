import pytest

from bot.signals.launch_errors import LaunchError, read_launch_error


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("insufficient capacity, with fleet error(s), MaxSpotInstanceCountExceeded", LaunchError.QUOTA),
        ("insufficient capacity, with fleet error(s), InsufficientFreeAddressesInSubnet", LaunchError.NO_ADDRESSES),
        ("AuthFailure.ServiceLinkedRoleCreationNotPermitted", LaunchError.SPOT_ROLE),
        ("InsufficientInstanceCapacity", LaunchError.SOLD_OUT),
        ("1 in backoff after failed scale-up", None),
    ],
)
def test_launch_errors(message, error):
    assert read_launch_error(message) is error
