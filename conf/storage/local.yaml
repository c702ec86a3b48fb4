url: evostudy-results
