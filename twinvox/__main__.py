"""python -m twinvox"""

from twinvox.cli.main import run

run()
