# @package _global_
seeds: [42]
budget: {evaluations: 600}
problems:
  # Final data of its own, so that trying the study leaves the real test unopened.
  beam: &trial {parameters: {final_set: final/smoke.json}}
  codebook: *trial
  trade_off: *trial
  geometry: *trial
