defaults:
  - _self_
  - budget: smoke

name: policy_search
description: >-
  Four optimizers train a neural cart-pole controller on fixed and on rotating scenarios, beside
  three baselines.
problems:
  rotating: &cartpole
    kind: function
    objective: model.py:on_training_scenarios
    redraw_every: 64
    dimension: 118
    lower: -3
    upper: 3
    starts: model.py:starts
    start_spread: 0.1
    work: [rollouts, simulated_steps]
    validation: model.py:on_validation_scenarios
    shortlist: 64
    checkpoint_every: 2048
    extras: evidence.py:extras
    final: final_test.py:on_final_scenarios
    final_data: ["${..parameters.final_set}"]
    parameters: &scenarios
      train_scenarios: 4
      monitor_seed: 1002
      monitor_scenarios: 24
      validation_seed: 1003
      validation_scenarios: 128
      final_set: final/full.json
  fixed:
    <<: *cartpole
    redraw_every: null
    parameters: {<<: *scenarios, draw: 1001}
arms:
  pgpe: &pgpe {method: pgpe, population: 64, sigma: 0.3, center_learning_rate: 0.05}
  crfmnes: {method: crfmnes, population: 64, sigma: 0.5}
  cmaes: {method: cmaes, population: 64, sigma: 0.5}
  biteopt: {method: biteopt, population: 64, batch: 64}
  # The same search again: its results must be equal, and only its seconds may differ.
  pgpe_parallel: {<<: *pgpe, workers: 2, problems: [rotating]}
  no_action: {method: fixed, x: 0}
  initial_network: {method: fixed, x: model.py:initial_network}
