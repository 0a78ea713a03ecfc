"""The `camber` program, as a console script and as `python -m camber`."""

import os
import sys

from camber._errors import Error
from camber._program import program_path

ENVIRONMENT_FAILED = 3


def main() -> None:
    """Become the program that the package carries."""
    try:
        program = str(program_path())
        os.execv(program, [program, *sys.argv[1:]])
    except (Error, OSError) as error:
        print(f"camber: error: {error}", file=sys.stderr)
        sys.exit(ENVIRONMENT_FAILED)


if __name__ == "__main__":
    main()
