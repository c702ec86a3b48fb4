# @package arms.biteopt
method: biteopt
