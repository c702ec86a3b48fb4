# @package arms.de
method: de
