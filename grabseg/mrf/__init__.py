"""Pairwise Markov random fields on any graph, and their solvers. Nothing here knows of images."""

from grabseg.mrf.model import FREE, Model
from grabseg.mrf.pairwise import Seams, potts
from grabseg.mrf.results import Decoding
from grabseg.mrf.solvers import decode

__all__ = ["FREE", "Decoding", "Model", "Seams", "decode", "potts"]
