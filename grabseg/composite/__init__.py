"""From a stack of frames and hints to one picture."""
