import sys

from evostudy.cli import program

sys.exit(program())
