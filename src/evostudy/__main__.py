import sys

from evostudy.cli import main

sys.exit(main())
