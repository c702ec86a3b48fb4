# @package _global_
defaults:
  - /problem: [circle_packing]
  - /budget: quick
  - /storage: local
  - /execution: local
  - _self_
  - optional /study/size@_global_: scaffolds_${budget}

name: scaffolds
description: Seven ways to choose which program to edit next, on three tasks, with the same source of edits.
seeds: 5
budget: {evaluations: 100}
problems:
  heilbronn: {kind: heilbronn}
  symbolic_regression: {kind: symbolic_regression}
# Every arm uses the first one's model, which by default is the mutator: seeded edits, with no key
# and no cost. One override switches them all to a language model:
#
#   evostudy run scaffolds "arms.independent.model={kind: openai, name: MODEL}" --dry-run
#
# Without --dry-run that makes over 10,000 calls. evox, meta_harness and agent need such a model.
arms:
  independent: {method: independent, model: {kind: mutator}}
  topk: &shared {method: topk, model: "${arms.independent.model}"}
  best_of_n: {<<: *shared, method: best_of_n}
  beam_search: {<<: *shared, method: beam_search}
  openevolve: {<<: *shared, method: openevolve}
  adaevolve: {<<: *shared, method: adaevolve}
  shinka: {<<: *shared, method: shinka}
