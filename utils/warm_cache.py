"""Clone and index repositories ahead of the first issue: python -m utils.warm_cache owner/repo"""

import argparse
import sys

from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.issue import split_repository
from caretaker.setup.wiring import Wiring

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*")
    try:
        for name in parser.parse_args().repositories:
            Wiring().workspace("/".join(split_repository(name))).locator()
            print(f"{name} is cloned and indexed.")
    except CaretakerError as error:
        sys.exit(f"error: {error}")
