"""Stages that estimate a target from features, or improve such an estimate."""

STAGES = {
    "arx": "arx:Arx",
    "svr": "svr:Svr",
    "postprocess": "postprocess:PostProcess",
}
