"""Copy one finished part to results/published. `make published` calls this after each run."""

import argparse
import sys
from pathlib import Path

from ggn.apps.registry import register_applications
from ggn.benchmark.workflow.outputs import get_parts
from ggn.benchmark.workflow.publish import publish_part, read_part_settings
from ggn.core.errors import GgnError

register_applications()
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--part", choices=get_parts(), required=True)
part = parser.parse_args().part
try:
    publish_part(part, Path("results", read_part_settings(part)["run"]), Path("results/published"))
except GgnError as error:
    sys.exit(str(error))
