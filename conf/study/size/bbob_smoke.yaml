seeds: 2
problems:
  bbob: {function: [1, 8, 15], dimension: [2]}
