# @package arms.cmaes
method: cmaes
