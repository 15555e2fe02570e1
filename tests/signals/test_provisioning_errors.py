import pytest

from bot.signals.provisioning_errors import ProvisioningError, read_provisioning_error


@pytest.mark.parametrize(
    ("message", "refusal"),
    [
        ("Error 403: Quota 'SSD_TOTAL_GB' exceeded, forbidden", ProvisioningError.QUOTA),
        ("code = ResourceExhausted desc = volume limit (10) has been reached", ProvisioningError.QUOTA),
        ("code = OutOfRange desc = insufficient free space", ProvisioningError.NO_SPACE),
        ("WebIdentityErr: failed to retrieve credentials", ProvisioningError.CREDENTIALS),
        ("Volume capabilities MULTI_NODE_MULTI_WRITER not supported", ProvisioningError.ACCESS_MODE),
        ("claim Selector is not supported", ProvisioningError.SELECTOR),
        ("code = DeadlineExceeded desc = context deadline exceeded", ProvisioningError.NO_ANSWER),
        ('failed to provision volume with StorageClass "kms-quota": odd', None),
    ],
)
def test_provisioning_errors(message, refusal):
    assert read_provisioning_error(message) is refusal
