title: No node matches the pod's selector or affinity
meaning: >-
  A node must match every nodeSelector entry, and one term of the required node affinity. A renamed pool or a typo
  in a label leaves none.
docs: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/#node-affinity
confirm:
  - run:
      - kubectl get nodes -L {keys}
      - kubectl describe pod {pod} -n {namespace}
  - {when: [pasted], run: [kubectl get nodes --show-labels]}
advice:
  - when: [karpenter]
    say: If the pod is right, add the value to a NodePool's requirements.
  - when: [eks-auto]
    say: >-
      If the pod is right, allow the value in a NodePool of your own: the built-in ones are not to be edited. Auto
      Mode's instance labels start with eks.amazonaws.com/, not karpenter.k8s.aws/.
  - when: [eks]
    say: >-
      If the group is at zero, Cluster Autoscaler sees its labels only with eks:DescribeNodegroup, or with
      k8s.io/cluster-autoscaler/node-template/label/ tags on the Auto Scaling group.
  - when: [unfixed]
    say: Correct the selector, or give the label to the nodes that should have it.
prevent:
  - say: Select on stable labels, not on group names, and use preferred affinity for wishes.
