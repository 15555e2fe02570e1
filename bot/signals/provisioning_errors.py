"""Why a volume driver did not make a volume."""

import re
from enum import Enum, auto


class ProvisioningError(Enum):
    NO_PLUGIN = auto()
    SELECTOR = auto()
    BLOCK = auto()
    ACCESS_MODE = auto()
    QUOTA = auto()
    NO_SPACE = auto()
    SECRET = auto()
    ENCRYPTION_KEY = auto()
    TRUST = auto()
    CREDENTIALS = auto()
    RIGHTS = auto()
    SIZE = auto()
    SOURCE = auto()
    PARAMETER = auto()
    NO_ANSWER = auto()
    NOT_FOUND = auto()


# The first match wins: clouds report a quota as "forbidden" too.
_PATTERNS = {
    ProvisioningError.NO_PLUGIN: "no volume plugin matched|no provisionable volume plugin",
    ProvisioningError.SELECTOR: "selector is not supported|claim\\.?spec\\.selector",
    ProvisioningError.BLOCK: "block (?:volumes?|mode|access)[\\w ]{0,20} not supported|not support block",
    ProvisioningError.ACCESS_MODE: "access ?modes?|volume capabilit|multi_node_|only support readwriteonce"
    "|multi.?writer",
    ProvisioningError.QUOTA: "quota|limitexceeded|volume limit|limit exceeded",
    ProvisioningError.NO_SPACE: "(?:insufficient|not enough|no) (?:free |available )?(?:space|storage|capacity)"
    "|resourceexhausted",
    ProvisioningError.SECRET: 'secrets? "[^"]{1,253}" not found|error getting secret',
    ProvisioningError.ENCRYPTION_KEY: "kms",
    ProvisioningError.TRUST: "not authorized to perform sts:assumerolewithwebidentity|no openidconnect provider"
    "|invalididentitytoken",
    ProvisioningError.CREDENTIALS: "nocredentialproviders|webidentity"
    "|(?:refresh|get|retrieve)[\\w ]{0,9} credentials|imds",
    ProvisioningError.RIGHTS: "unauthori[sz]ed|not authori[sz]ed|access ?denied|authorizationfailed"
    "|permissiondenied|forbidden",
    ProvisioningError.SIZE: "outofrange|(?:size|capacity)[\\w ]{0,30} too (?:small|large)|less than minimum"
    "|minimum[\\w ]{0,20} size",
    ProvisioningError.SOURCE: "(?:snapshot|datasource)[^:]{0,120}(?:not found|not ready|not bound)"
    "|handle for datasource",
    ProvisioningError.PARAMETER: "invalid (?:parameter|option)|invalidparameter|unknown parameter"
    "|missing (?:required )?parameter",
    ProvisioningError.NO_ANSWER: "deadlineexceeded|deadline exceeded|operation with the given volume id|i/o timeout"
    "|connection refused",
    ProvisioningError.NOT_FOUND: "not found|does not exist|notfound",
}


def read_provisioning_error(message: str) -> ProvisioningError | None:
    text = re.sub(r'storageclass "[^"]*"', "", message[:2000].lower())  # a class may be called "kms" or "quota"
    return next((error for error, pattern in _PATTERNS.items() if re.search(pattern, text)), None)
