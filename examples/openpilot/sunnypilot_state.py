"""For sunnypilot's modeld_v2/modeld.py, which imports this class in place of its own. Its main() stays as it is."""

# mypy: disable-error-code="import-not-found"
from pathlib import Path

from openpilot.cereal import log
from openpilot.common.hardware.hw import Paths
from openpilot.sunnypilot.models.helpers import get_active_bundle

import camber.compat


class ModelState(camber.compat.SunnypilotModelState):
    def __init__(self, cam_w: int, cam_h: int, chestnut: bool = False) -> None:
        if (bundle := get_active_bundle(chestnut=chestnut)) is None:
            raise camber.Error(f"no {'big' if chestnut else 'small'} model is selected")
        path = Path(Paths.model_root(), f"{bundle.internalName}.camber")
        super().__init__(cam_w, cam_h, chestnut, path=path, bundle=bundle, make_action=log.ModelDataV2.Action)
