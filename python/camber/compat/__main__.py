"""Write <model>_metadata.pkl beside each model, as openpilot's get_model_metadata.py does."""

import argparse

from camber import Error
from camber._console import show
from camber.compat import finish_recording, write_metadata


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m camber.compat", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL.onnx")
    parser.add_argument("--finish", metavar="FOLDER", help="write the .npz files of a Shadow that was killed")
    arguments = parser.parse_args()
    if not arguments.models and arguments.finish is None:
        parser.error("give a MODEL.onnx, or --finish")
    try:
        if arguments.finish is not None:
            show("\n".join(map(str, finish_recording(arguments.finish))))
        for model in arguments.models:
            show(write_metadata(model))
    except Error as error:
        parser.exit(2, f"camber: error: {error}\n")


if __name__ == "__main__":
    main()
