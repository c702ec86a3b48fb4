# @package problems.cartpole
kind: cartpole
