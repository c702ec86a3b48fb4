# @package _global_
seeds: [42]
budget: {evaluations: 2048}
problems:
  fixed: &small
    checkpoint_every: 256
    # Final data of its own, so that trying the study leaves the real test unopened.
    parameters: {final_set: final/smoke.json}
  rotating: *small
