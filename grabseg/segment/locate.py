"""Finding the main object of a photo that comes without a box."""

from grabseg.box import Box
from grabseg.segment.subject import Subject


def main_object(subject: Subject) -> Box:
    """A box around the main object."""
    return subject.frame
