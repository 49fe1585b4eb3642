"""Pairwise Markov random fields on any graph, and their solvers. Nothing here knows of images."""

from grabseg.mrf.diagnostics import estimate
from grabseg.mrf.factorial_hmm import FactorialHMM
from grabseg.mrf.gaussian import sample_gaussian
from grabseg.mrf.model import FREE, Model
from grabseg.mrf.pairwise import Seams, potts
from grabseg.mrf.results import Decoding, Estimate, Inference, Samples
from grabseg.mrf.solvers import decode, infer, log_partition, sample

__all__ = [
    "FREE",
    "Decoding",
    "Estimate",
    "FactorialHMM",
    "Inference",
    "Model",
    "Samples",
    "Seams",
    "decode",
    "estimate",
    "infer",
    "log_partition",
    "potts",
    "sample",
    "sample_gaussian",
]
