"""From a photo and hints to a cut-out."""
