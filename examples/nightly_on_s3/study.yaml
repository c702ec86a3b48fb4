defaults:
  - storage: s3
  - _self_

name: nightly
seeds: 5
budget: {evaluations: 5000}
problems:
  rosenbrock: {kind: rosenbrock, dimension: 5}
arms:
  de: {method: de}
  biteopt: {method: biteopt}
schedule: {cron: "0 2 * * *", time_zone: Europe/Berlin, mode: replicate}
