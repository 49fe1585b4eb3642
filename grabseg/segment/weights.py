"""The weight of each cue in the energy of a cut."""

BOUNDARY = {"flat": 25.0, "no local edge": 8.0, "same texture": 25.0}

BOX = {
    "colour": 2.1,
    "walled in": 1.0,
    "walled in by texture": 0.7,
    "far from centre": -0.8,
    "radius": 1.0,
    "rim": -1.3,
    "bias": -1.4,
}

BOX_AGAIN = {**BOX, "local colour": 0.8, "unreached peak": 3.0, "radius": 0.0, "bias": -0.8}

STROKES = {"distance": 1.5, "texture distance": 1.5, "stroke colour": -0.7}

STROKES_AGAIN = {**STROKES, "local colour": -0.3}
