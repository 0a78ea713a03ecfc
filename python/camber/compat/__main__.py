"""Write <model>_metadata.pkl beside each model, as openpilot's get_model_metadata.py does."""

import argparse

from camber import Error
from camber.compat import write_metadata


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m camber.compat", description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL.onnx")
    try:
        for model in parser.parse_args().models:
            print(write_metadata(model))
    except Error as error:
        parser.exit(2, f"camber: error: {error}\n")


if __name__ == "__main__":
    main()
