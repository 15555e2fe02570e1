title: The nodes are cordoned
meaning: >-
  A cordon closes a node to new pods, usually for an upgrade or a repair. Nothing lifts a forgotten one.
  A workload with no Pending pod has this cause too, if its PodDisruptionBudget keeps a cordoned node from being drained.
docs: https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/
confirm:
  - {when: [selects], run: ["kubectl get nodes -l {selector}"]}
  - {when: [any-node], run: [kubectl get nodes]}
  - run:
      - kubectl describe pod {pod} -n {namespace}
advice:
  - when: [budget]
    say: "Unblock the drain: scale up the workload that the budget covers, or mend its unhealthy pods. Relax the budget last."
    run: [kubectl get pdb -A]
    run_confined: ["kubectl get pdb -n {namespace}"]
  - when: [stalled, no-new-node]
    say: "Find why no new node is Ready, then resume the upgrade. Look for a cloud quota, a sold-out instance type or a full subnet."
  - when: [stalled, eks]
    say: Read the update's error, then start the update again.
    run: ["aws eks list-updates --name {cluster} --nodegroup-name {pool}"]
  - when: [stalled, gke]
    say: Read the operation's error, then resume the upgrade or roll it back.
    run: ["gcloud container operations list --filter=operationType=UPGRADE_NODES"]
  - when: [stalled, aks]
    say: Read the error in the cluster's activity log, then start the upgrade again.
  - when: [stalled]
    say: "Waiting will not help: see why the tool that drains the nodes stopped, then resume it or roll it back."
  - when: [unfixed]
    say: Finish the upgrade or repair, or add nodes. Lift a cordon only from a node that is healthy and that nothing is draining.
prevent:
  - say: Finish or roll back a node upgrade the same day.
