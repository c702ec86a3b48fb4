# @package arms.openevolve
method: openevolve
budget: {evaluations: 150}
