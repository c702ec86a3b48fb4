defaults:
  - _self_
  - budget: smoke

name: room_ventilation
description: Place two vents and a baffle so that a lattice-Boltzmann room clears a pollutant with little fan power.

problems:
  room:
    kind: function
    objective: model.py:evaluate
    extras: evidence.py:extras
    final: model.py:held_out
    final_data: [held_out_releases.csv]
    compile: false  # The time goes into kernels that are compiled already.
    parameters:
      releases: [[0.72, 0.30], [0.30, 0.25], [0.58, 0.55]]
      columns: 40
      other_columns: [30, 60]
      weights: ${..weights}
    decisions: [inlet_y, inlet_width, outlet_y, outlet_width, inlet_speed,
                baffle_x, baffle_y, baffle_length, baffle_angle]
    lower: [0.12, 0.12, 0.12, 0.12, 0.25, 0.2, 0.15, 0.15, -1.4]
    upper: [0.88, 0.45, 0.88, 0.45, 1.5, 0.8, 0.85, 0.65, 1.4]
    objectives:
      - {name: exposure, label: Exposure}
      - {name: maximum_receptor, label: Peak at a receptor}
      - {name: fan_power, label: Fan power}
      - {name: final_mass_fraction, label: Pollutant left}
    weights: [1, 0.5, 0.2, 0.5]
    constraint_names: [fresh_air, baffle, mass_balance, convergence]
    descriptors:
      - {name: flow_rate, label: Fresh air, unit: m²/s, lower: 0.09, upper: 2.025}
      - {name: low_velocity_fraction, label: Share of still air, lower: 0, upper: 1}
    work: [flow_steps]

arms:
  mode: {method: mode, population: 128}
  map_elites: {method: map_elites, grid: [20, 20], population: 128}
