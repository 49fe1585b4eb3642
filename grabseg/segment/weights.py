"""The weight of each cue in the energy of a cut, in the first round and in later ones.

`python -m benchmarks.fit_weights DATA` fits them, and docs/cut-method.md defines the cues.
"""

BOUNDARY = {"flat": 8.4, "no local edge": 9.5, "same texture": 40.0}

_B = {
    "colour": 0.25,
    "one-sided colour": 0.34,
    "local colour": 0.6,
    "colour spread": 0.7,
    "margin": -0.8,
    "open sides": -0.65,
    "bias": -0.55,
    "peak": 0.6,
    "share of peak": 0.8,
    "colour of peaks": 0.43,
    "near strokes": 6.0,
    "backdrop colour": -6.0,
    "not backdrop colour": 2.0,
}
BOX = (
    _B,
    {
        **_B,
        "refitted colour": 0.2,
        "refitted share of peak": 0.3,
        "missed peak": 4.0,
        "near last cut": 1.5,
        "bias": -1.5,
        "share of peak": 0.5,
        "colour of peaks": 0.2,
    },
)
_R = {
    "stroke colour": 0.25,
    "near": 0.8,
    "near in colour": 0.1,
    "near in texture": 0.2,
    "guessed colour": 0.25,
    "near in odds": 0.7,
}
_S = {**_R, "walled in": 1.4, "backdrop colour": -3.0, "bias": 0.0}
STROKES = (_S, {**_S, "refitted colour": 0.3, "guessed colour": 0.0})
REGIONS = (_R, {**_R, "refitted colour": 0.3, "guessed colour": 0.0})
