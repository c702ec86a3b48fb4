defaults:
  - model@arms.openevolve.model: mine
  - model@arms.shinka.model: mine
  - model@arms.best_of_n.model: mine
  - _self_

name: three_scaffolds
seeds: 4
budget: {evaluations: 20, dollars: 0.25}
max_dollars: 3
problems:
  sine: {kind: program, path: task, timeout_seconds: 10}
arms:
  openevolve: {method: openevolve}
  shinka: {method: shinka}
  best_of_n: {method: best_of_n}
  control: {method: openevolve}
