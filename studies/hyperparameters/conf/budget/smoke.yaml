# @package _global_
seeds: [42]
budget: {evaluations: 32}
problems:
  forest:
    shortlist: 4
    parameters:
      # Seeds at which so few rows are about 18% positive, as the population is.
      tuning: {seed: 3007, rows: 240}
      selection: {seed: 3009, rows: 120}
      fold_seeds: [101, 102, 103]
      selection_seeds: [201, 202]
      most_trees: 32
      least_recall: 0.1
      # Final data of its own, so that trying the study leaves the real test unopened.
      final_set: final/smoke.json
arms:
  biteopt: {retries: 1}
  mode: {population: 8}
  map_elites: {population: 8}
