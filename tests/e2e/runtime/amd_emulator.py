"""Where tinygrad's emulator of an AMD GPU differs from the chip. Importing this mends what can be mended."""

import os

IS_EMULATED = os.environ.get("DEV", "").startswith("MOCK")  # which also flushes denormals to zero


def mask_loads_of_shared_memory():
    """The emulator loads for lanes that are switched off too, from whatever address their registers hold."""
    from test.mockgpu.amd import emu

    read_mask, parse, masks = emu._Ctx.rexec, emu.parse_pcode, []

    def remember_mask(context):
        masks[:] = [read_mask(context)]
        return masks[0]

    def parse_masked(code, sources):
        if "_lds" in sources:
            sources = sources | {"_active": emu._lane_active(masks[0], sources["laneId"])}
        return parse(code, sources)

    emu._Ctx.rexec, emu.parse_pcode = remember_mask, parse_masked


if IS_EMULATED:
    mask_loads_of_shared_memory()
