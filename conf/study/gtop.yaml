# @package _global_
defaults:
  - /arm: [de, cmaes, biteopt, random]
  - /budget: full
  - /storage: local
  - /execution: local
  - _self_
  - optional /study/size@_global_: gtop_${budget}

name: gtop
description: Four optimizers and random search on six of ESA's GTOP interplanetary trajectories.
seeds: 10
problems:
  gtop: {kind: gtop, mission: [cassini1, cassini2, gtoc1, messenger, rosetta, sagas]}
arms:
  jso: {method: jso}
