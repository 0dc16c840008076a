"""python -m twinvox"""

from twinvox.serving.cli.main import run

run()
