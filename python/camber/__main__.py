"""The `camber` program, as a console script and as `python -m camber`."""

import os
import sys

from camber._errors import Error
from camber._program import package_folders, program_path

ENVIRONMENT_FAILED = 3
PACKAGE_PATH = b"CAMBER_PACKAGE_PATH"


def main() -> None:
    """Become the program that the package carries."""
    try:
        program = str(program_path())
        folders = b":".join([os.environb.get(PACKAGE_PATH, b""), *package_folders()])
        os.execve(program, [program, *sys.argv[1:]], {**os.environb, PACKAGE_PATH: folders})
    except (Error, OSError) as error:
        print(f"camber: error: {error}", file=sys.stderr)
        sys.exit(ENVIRONMENT_FAILED)


if __name__ == "__main__":
    main()
