title: A device claim cannot be met
meaning: >-
  The pod asks for devices through dynamic resource allocation. One node must have free devices that pass the selectors
  of the class and of the claim, in the number that it asks for, and that keep its constraints.
docs: https://kubernetes.io/docs/concepts/scheduling-eviction/dynamic-resource-allocation/
confirm:
  - run:
      - kubectl get resourceclaims,resourceclaimtemplates -n {namespace}
      - kubectl get deviceclasses,resourceslices
advice:
  - when: [being-allocated]
    say: >-
      Another pod that shares the claim is being placed, which takes seconds. If it lasts, see why that pod is not
      bound.
    run: ["kubectl describe resourceclaim {claim} -n {namespace}"]
  - when: [missing]
    say: Create the ResourceClaim or its template in the pod's namespace, or correct its name.
  - when: [claim-deleted]
    say: The claim goes once its last pod has. Then create it again, or point the pod at another.
  - when: [claim-not-made]
    say: Read the pod's FailedResourceClaimCreation event. A quota or a policy may refuse the claim.
    run: ["kubectl describe pod {pod} -n {namespace}"]
  - when: [no-device-class]
    say: Install the driver that brings that DeviceClass, or correct its name in the claim.
  - when: [no-device-driver]
    say: Check that nodes with such devices exist, and that the class's driver runs on them.
    run: ["kubectl get daemonsets -A", "kubectl get deviceclass {class} -o yaml"]
  - when: [device-selector]
    say: >-
      Add nodes with such devices, or loosen the selector. A claim's spec cannot be edited: make a new claim or
      template, and name that in the pod's template.
    run: ["kubectl get {source} -n {namespace} -o yaml"]
  - when: [device-selector-error]
    say: >-
      Correct the name that the selector reads, or test for it first with CEL's has. A class can be edited; a claim or
      template has to be replaced by a new one.
    run: ["kubectl get {source} -n {namespace} -o yaml"]
  - when: [device-count]
    say: >-
      Ask for fewer devices for each pod, or add a node that has enough. A pod's devices all come from what one node
      can reach, and one claim holds at most 32.
    run: ["kubectl get {source} -n {namespace} -o yaml"]
  - when: [device-constraint]
    say: >-
      Add a node whose devices share that attribute. Or, if the pod can do without that, ask for fewer devices or drop
      the constraint, in a new claim or template.
    run: ["kubectl get {source} -n {namespace} -o yaml"]
  - when: [device-taint]
    say: >-
      Find out who tainted the devices: the driver, in its ResourceSlice, or a DeviceTaintRule. A taint often marks a
      faulty device, so mend that before you tolerate it.
    run: ["kubectl get resourceslices -o yaml"]
  - when: [devices-taken]
    say: Wait for a pod that holds such a device to end, or stop one that can be spared.
    run: ["kubectl get resourceclaims -A"]
    run_confined: ["kubectl get resourceclaims -n {namespace}"]
  - when: [allocated-elsewhere]
    say: >-
      Pods that share a claim must run where its devices are. Let this pod run there, or give it a claim of its own
      from a template.
    run: ["kubectl describe {source} -n {namespace}"]
  - when: [unspecific]
    say: Check that the device class exists, that its driver runs, and that its ResourceSlices list a free device.
prevent:
  - say: Alert on the health of the device driver, and on the number of free devices.
