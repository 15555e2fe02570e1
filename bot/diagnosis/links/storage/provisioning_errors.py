"""What a driver's refusal to make a volume means, and what ends it."""

from bot.diagnosis.links.storage.claims import on_claim
from bot.diagnosis.links.storage.static_volumes import RECREATE
from bot.model.chain import Fault, Remedy
from bot.model.words import listed
from bot.signals.provisioning_errors import ProvisioningError

_MEANING = {
    ProvisioningError.NO_PLUGIN: "This Kubernetes has no such built-in provisioner.",
    ProvisioningError.SELECTOR: "It makes no volume for a claim that has a selector.",
    ProvisioningError.BLOCK: "It makes no raw block volumes.",
    ProvisioningError.QUOTA: "A quota of the storage provider is used up.",
    ProvisioningError.NO_SPACE: "The storage behind it has too little free space.",
    ProvisioningError.SECRET: "It cannot read the Secret that its StorageClass names.",
    ProvisioningError.ENCRYPTION_KEY: "It cannot use the encryption key.",
    ProvisioningError.TRUST: "Its controller has a role, but is not allowed to assume it.",
    ProvisioningError.CREDENTIALS: "Its controller gets no cloud credentials.",
    ProvisioningError.RIGHTS: "Its controller lacks a permission.",
    ProvisioningError.SIZE: "The size is outside what that type of disk allows.",
    ProvisioningError.SOURCE: "The claim's dataSource is missing or not ready.",
    ProvisioningError.PARAMETER: "It rejects a parameter of the StorageClass.",
    ProvisioningError.NOT_FOUND: "It runs, but cannot find something that its StorageClass points to.",
    ProvisioningError.NO_ANSWER: "The storage behind it does not answer in time.",
}
_POLICIES = {"ebs.csi.aws.com": "AmazonEBSCSIDriverPolicy", "efs.csi.aws.com": "AmazonEFSCSIDriverPolicy"}


def grant_rights(driver: str) -> str:
    if policy := _POLICIES.get(driver):
        return f"Give the controller's service account an IAM role with {policy}, then restart the controller"
    return f"Give the identity of {driver}'s controller valid credentials, and the right that the event names"


class ProvisioningRefused(Fault, frozen=True):
    """`object` is the claim."""

    error: ProvisioningError
    driver: str
    storage_class: str
    access_modes: tuple[str, ...]

    def say(self) -> str:
        return _MEANING.get(self.error) or f"It does not support {listed(self.access_modes)} for such a volume."

    def remedies(self) -> tuple[Remedy, ...]:
        event, class_ = on_claim("describe", self.object), ("get", "storageclass", self.storage_class, "-o", "yaml")
        claim = f"claim {self.object.name}"
        trust = "With IRSA, the role's trust policy must name this cluster's OIDC provider and that service account."
        rights = Remedy(grant_rights(self.driver), (event,), trust if self.driver in _POLICIES else "")
        shared = set(self.access_modes) & {"ReadWriteMany", "ReadOnlyMany"}
        modes = "ReadWriteOnce, or a class of shared file storage" if shared else "a mode that its driver supports"
        remedy = {
            ProvisioningError.NO_PLUGIN: Remedy(
                "Install a CSI driver for this storage, and use a class of it", (), RECREATE
            ),
            ProvisioningError.SELECTOR: Remedy(
                f"Drop the selector of {claim}, or create a volume that it matches", (), RECREATE
            ),
            ProvisioningError.BLOCK: Remedy(
                f"Give {claim} volumeMode: Filesystem, or a class of block storage", (), RECREATE
            ),
            ProvisioningError.ACCESS_MODE: Remedy(f"Give {claim} {modes}", (), RECREATE),
            ProvisioningError.QUOTA: Remedy(
                "Raise the quota that the event names, or free disks that nothing needs", (event,)
            ),
            ProvisioningError.NO_SPACE: Remedy(
                "Free or add space in that storage, or ask for a smaller volume", (event,)
            ),
            ProvisioningError.SECRET: Remedy(
                "Create that Secret where the class expects it, readable by the driver", (class_,)
            ),
            ProvisioningError.ENCRYPTION_KEY: Remedy(
                "Check that the key is enabled, and let the driver's role use it", (class_,)
            ),
            ProvisioningError.TRUST: Remedy(
                "Make the role's trust policy name this cluster's OIDC provider and the controller's service account",
                (event,),
                "That provider must exist in IAM, and the service account's role ARN must be right.",
            ),
            ProvisioningError.SIZE: Remedy(
                f"Give {claim} a size within the range that the event names", (event,), RECREATE
            ),
            ProvisioningError.SOURCE: Remedy(
                "Make the dataSource ready in the claim's namespace, or correct its name", (event,)
            ),
            ProvisioningError.PARAMETER: Remedy(
                f"Create class {self.storage_class} again with that parameter mended", (class_,)
            ),
            ProvisioningError.NOT_FOUND: Remedy(
                f"Check the names and namespaces in the parameters of class {self.storage_class} against what exists",
                (class_,),
                "A class's parameters cannot be edited; create it again.",
            ),
            ProvisioningError.NO_ANSWER: Remedy(
                "Check that storage's health, and that the controller can reach it", (event,)
            ),
        }.get(self.error, rights)
        return (remedy,)
