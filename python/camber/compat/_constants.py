"""The facts that sunnypilot's daemons look up through their model."""

from camber.compat._driving_step import DESIRE_COUNT

PLAN_POINTS = 33
SPACING = [(index / (PLAN_POINTS - 1)) ** 2 for index in range(PLAN_POINTS)]


class Constants:
    """Under sunnypilot's names. They are the same for every generation."""

    MODEL_FREQ = 20
    DESIRE_LEN = DESIRE_COUNT
    T_IDXS = tuple(10 * share for share in SPACING)  # seconds
    X_IDXS = tuple(192 * share for share in SPACING)  # metres
