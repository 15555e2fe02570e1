title: No node has enough unreserved room
meaning: >-
  The scheduler adds up requests, not usage, so a node can be idle and still full. A pod needs all its room on one
  node.
docs: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/#my-pods-are-pending-with-event-message-failedscheduling
confirm:
  - run:
      - kubectl describe node {node}
      - kubectl describe pod {pod} -n {namespace}
advice:
  - when: [daemon]
    say: Free room on that node, or give the DaemonSet a higher priorityClassName, so that its pods preempt others.
  - when: [short-of-device]
    say: >-
      See whether the nodes list that resource as allocatable. If none does, its device plugin is not running or finds
      no device, or the name is misspelt.
    run: ["kubectl describe node {node}", "kubectl get daemonsets -A"]
  - when: [short-of-device]
    say: If they do, other pods hold the devices. Free one, or add nodes that have them.
  - when: [short-of-interfaces]
    say: >-
      On EKS the VPC resource controller gives nodes that resource. Check that its feature is on (pod ENIs, or Windows
      IPAM), and that the instance type supports it.
  - when: [short-of-hugepages]
    say: Reserve huge pages of that size on the nodes and restart their kubelet, or ask for fewer.
  - when: [short-of-disk]
    say: Lower the pod's ephemeral-storage request, or give the nodes larger disks.
  - when: [short-of-memory]
    say: >-
      Add nodes to the pool that the pod uses, or raise its autoscaler's limit. If the request is more than a node
      has, it takes larger nodes.
  - when: [short-of-memory]
    say: Lower the memory requests of this pod, or of a neighbour, to peak usage plus 30%. Never to zero.
    run: ["kubectl top pods -A --sort-by=memory"]
    run_confined: ["kubectl top pods -n {namespace} --sort-by=memory"]
  - when: [short-of-cpu]
    say: Where CPU lacks, add nodes, or lower CPU requests to measured usage plus 30%.
  - when: [unfixed, room]
    say: Add nodes to the pool that the pod uses, or raise the limit that stops its autoscaler.
  - when: [unfixed]
    say: Lower the requests of this pod, or of a neighbour, to measured usage plus 30%. Never to zero.
    run: ["kubectl top pods -A --sort-by=cpu"]
    run_confined: ["kubectl top pods -n {namespace} --sort-by=cpu"]
prevent:
  - say: Set requests from measured usage, keep headroom in autoscaler limits, and give namespaces a LimitRange.
