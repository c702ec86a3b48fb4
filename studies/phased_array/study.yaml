defaults:
  - _self_
  - budget: smoke

name: phased_array
description: >-
  Integer phase and attenuator codes that keep an antenna's sidelobes low when elements fail, for
  one beam and for a whole codebook of beams.
problems:
  beam: &array
    kind: function
    objective: model.py:train
    objectives: [{name: worst_psll, label: Worst sidelobe level with penalties, unit: dB}]
    dimension: 32
    lower: 0
    upper: 1
    starts: starts.py:starts
    start_spread: 0.05
    decode: model.py:controls
    validation: model.py:held_out
    extras: evidence.py:extras
    final: final_test.py:as_built
    final_data: ["${..parameters.final_set}"]
    parameters: &cases
      formulation: beam
      train_seed: 2001
      held_out_seed: 2002
      final_set: final/full.json
  codebook:
    <<: *array
    objectives: [{name: worst_sidelobe, label: Worst sidelobe amplitude}]
    constraint_names: [robust_psll, in_range]
    descriptors:
      - {name: peak_deg, label: Direction, unit: °, lower: -52, upper: 52}
      - {name: hpbw_deg, label: Half-power width, unit: °, lower: 6, upper: 14}
    parameters: {<<: *cases, formulation: codebook}
  trade_off:
    <<: *array
    dimension: 49
    objectives:
      - {name: negative_gain, label: Negative gain, unit: dB}
      - {name: psll, label: Sidelobe level, unit: dB}
      - {name: active_count, label: Active elements}
      - {name: degradation, label: Degradation under faults, unit: dB}
    constraint_names: [quiet_sector]
    reference: {point: [0, 0, 15, 20]}
    parameters: {<<: *cases, formulation: trade_off}
  geometry:
    <<: *array
    dimension: 64
    objectives: [{name: psll, label: Sidelobe level, unit: dB}]
    constraint_names: [spacing, pointing, width]
    parameters: {<<: *cases, formulation: geometry}
arms:
  analytic: {method: fixed, x: starts.py:analytic_beam, problems: [beam]}
  cmaes: {method: cmaes, retries: 8, problems: [beam, geometry]}
  de: {method: de, retries: 8, problems: [beam, geometry]}
  biteopt: {method: biteopt, retries: 8, problems: [beam, geometry]}
  mode: {method: mode, population: 128, problems: [trade_off]}
  map_elites: {method: map_elites, grid: [12, 10], initial: 84, sigma: 0.2, problems: [codebook]}
