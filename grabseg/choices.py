"""The named choices of the commands, kept free of imports so that `--help` stays quick."""

PRIORS = ("geometry", "none", "sam")
OBJECTIVES = ("common", "sharpest", "brightest", "darkest", "different", "any")
SEAMS = ("color", "gradient", "both", "edge")
SOLVERS = (
    "auto",
    "graphcut",
    "swap",
    "expansion",
    "expansion-shrink",
    "icm",
    "block-icm",
    "gibbs",
    "block-gibbs",
    "swendsen-wang",
    "mean-field",
    "structured-mean-field",
    "sequential",
    "tree-reweighted",
    "junction-tree",
)
SAM_MODEL = "facebook/sam2.1-hiera-tiny"
