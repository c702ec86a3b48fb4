# @package _global_
defaults:
  - /arm: [de, cmaes, biteopt, random]
  - /budget: quick
  - /storage: local
  - /execution: local
  - _self_
  - optional /study/size@_global_: bbob_${budget}

name: bbob
description: Five optimizers and random search on the 24 noiseless BBOB functions in ten dimensions.
seeds: 10
problems:
  # Lists and ranges widen the suite: problems.bbob.instance=1-5 problems.bbob.dimension=[5,20]
  bbob: {kind: bbob, function: all, instance: [1], dimension: [10]}
arms:
  jso: {method: jso}
  crfmnes: {method: crfmnes}
