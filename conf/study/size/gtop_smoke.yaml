seeds: 2
problems:
  gtop: {mission: [cassini1, rosetta]}
