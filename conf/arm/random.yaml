# @package arms.random
method: random
