"""The weight of each cue in the energy of a cut, in the first round and in later ones.

`python -m benchmarks.fit_weights DATA` fits them, and docs/cut-method.md defines the cues. Cues
overlap, so a negative weight corrects its neighbours; it does not mean that the cue is wrong.
"""

BOUNDARY = {"flat": 8.4, "no local edge": 9.5, "same texture": 40.0}

CHOSEN = {"near strokes": 8.0, "backdrop colour": -6.0, "not backdrop colour": 2.0}
"""Not fitted, since the fitted boxes have no strokes and few plain backdrops. Each outvotes the
other cues where it applies; what is merely unlike the backdrop may still be a prop or a stain."""

BOX = (
    {
        "one-sided colour": 0.27,
        "local colour": 0.64,
        "colour spread": 0.58,
        "margin": -1.34,
        "open sides": -0.65,
        "bias": -0.23,
        "peak": 0.85,
        "share of peak": 0.9,
        "colour of peaks": 0.6,
        **CHOSEN,
    },
    {
        "one-sided colour": 0.1,
        "local colour": 0.82,
        "colour spread": 0.3,
        "margin": -1.53,
        "open sides": -0.6,
        "bias": -0.65,
        "refitted colour": 0.4,
        "refitted share of peak": 0.92,
        "missed peak": 3.82,
        "near last cut": 1.07,
        **CHOSEN,
    },
)

STROKES = (
    {
        "stroke colour": 0.51,
        "near": 0.66,
        "near in colour": -0.18,
        "near in texture": -0.22,
        "guessed colour": 0.15,
        "near in odds": 0.86,
        "walled in": 2.13,
        "bias": 0.52,
        "backdrop colour": CHOSEN["backdrop colour"],
    },
    {
        "near": 0.47,
        "near in colour": -0.36,
        "near in texture": 0.63,
        "guessed colour": 0.25,
        "near in odds": 0.47,
        "walled in": 1.6,
        "bias": 0.23,
        "refitted colour": 0.55,
        "backdrop colour": CHOSEN["backdrop colour"],
    },
)

REGIONS = (
    {
        "stroke colour": 1.35,
        "near": 0.63,
        "near in colour": 1.4,
        "near in texture": 0.21,
        "guessed colour": -1.39,
        "near in odds": 1.66,
    },
    {
        "stroke colour": 1.86,
        "near": 0.87,
        "near in colour": 0.75,
        "near in texture": 0.39,
        "guessed colour": -3.89,
        "near in odds": 1.56,
        "refitted colour": 2.06,
    },
)

CERTAINTY = {
    "lead in cost": 0.72,
    "depth": 0.33,
    "boundary cost": -0.23,
    "colour separation": 0.26,
    "object": -1.88,
    "bias": 1.2,
}
