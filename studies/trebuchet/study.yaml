defaults:
  - _self_
  - budget: smoke

name: trebuchet
description: Hit a target 35 m away with little energy and a light pivot load, as one objective, a Pareto front and an archive.

problems:
  # One machine, posed three times, because each kind of arm is judged by another measure.
  throw: &machine
    kind: function
    objective: model.py:evaluate
    extras: evidence.py:extras
    final: final.py:as_built
    final_data: [tolerances.csv]
    parameters:
      target: 35.0
      steps_per_second: 180
      weights: ${..weights}
    decisions: [arm_length, counterweight, projectile, sling_length,
                start_angle, release_angle, damping, friction]
    lower: [2, 20, 0.5, 1, -1.25, -0.25, 0, 0]
    upper: [6, 220, 10, 6, -0.35, 0.55, 12, 20]
    objectives:
      - {name: target_error, label: Target error, unit: m}
      - {name: input_energy, label: Energy, unit: J}
      - {name: peak_joint_force, label: Peak pivot force, unit: N}
    weights: [1, 0.002, 0.0002]
    constraint_names: [release_shortfall]
    descriptors:
      - {name: apex_height, label: Apex, unit: m, lower: 0, upper: 60}
      - {name: release_time, label: Release time, unit: s, lower: 0, upper: 8}
  trade_off:
    <<: *machine
    reference: {point: [35, 2000, 2000]}
  repertoire:
    <<: *machine
    weights: [0.02857142857142857, 0.0001, 0.0001]  # The error as a share of 35 m.

arms:
  biteopt: {method: biteopt, problems: [throw]}
  de: {method: de, problems: [throw]}
  mode: {method: mode, population: 256, problems: [trade_off]}
  map_elites: {method: map_elites, grid: [20, 20], population: 256, problems: [repertoire]}
