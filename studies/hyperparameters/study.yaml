defaults:
  - _self_
  - budget: smoke

name: hyperparameters
description: >-
  Five ways to tune bagged decision trees, beside an untuned forest, with separate rows for tuning,
  selection and the final test.
problems:
  forest:
    kind: function
    requires: [sklearn]
    objective: model.py:tune
    dimension: 8
    lower: 0
    upper: 1
    decode: model.py:describe
    objectives:
      - {name: log_loss, label: Log-loss}
      - {name: negative_pr_auc, label: Negative PR-AUC}
      - {name: brier, label: Brier score}
      - {name: model_bytes, label: Model size, unit: B}
      - {name: inference_work, label: Comparisons per row}
    # MODE trades all five. Every arm's winner is chosen by log-loss, so that they can be compared.
    weights: [1, 0, 0, 0, 0]
    constraint_names: [recall, nodes]
    descriptors:
      - {name: precision, label: Precision, lower: 0.24, upper: 0.52}
      - {name: sharpness, label: Deviation of the probabilities, lower: 0.1, upper: 0.45}
    work: [model_fits, trees_fitted]
    validation: model.py:select
    shortlist: 20
    keep_candidates: true
    extras: evidence.py:extras
    final: final_test.py:on_test_rows
    final_data: ["${..parameters.final_set}"]
    parameters:
      tuning: {seed: 3001, rows: 6000}
      selection: {seed: 3002, rows: 4000}
      fold_seeds: [101, 102, 103, 104, 105]
      selection_seeds: [201, 202, 203, 204, 205]
      most_trees: 256
      least_recall: 0.25
      final_set: final/full.json
arms:
  biteopt: {method: biteopt, retries: 4}
  mode: {method: mode, population: 32}
  map_elites: {method: map_elites, grid: [20, 20]}
  random: {method: random}
  lhs: {method: lhs}
  default: {method: fixed, x: 0.5}  # The middle of every range.
  cmaes: {method: cmaes}
excluded_arms:
  cmaes: five_of_eight_decisions_are_discrete
