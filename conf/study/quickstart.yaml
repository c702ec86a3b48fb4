# @package _global_
defaults:
  - /arm: [de, cmaes, biteopt, random, openevolve]
  - /problem: [cartpole, circle_packing]
  - /budget: quick
  - /storage: local
  - /execution: local
  - _self_

name: quickstart
description: >-
  Three optimizers on three BBOB functions and a cart-pole controller, and an evolutionary scaffold
  on circle packing.
seeds: 8
problems:
  bbob_rosenbrock: {kind: bbob, function: 8, instance: 1, dimension: 10}
  bbob_ellipsoid: {kind: bbob, function: 10, instance: 1, dimension: 10}
  bbob_rastrigin: {kind: bbob, function: 3, instance: 1, dimension: 10}
excluded_arms:
  random: superseded_by_de
final_test: auto
