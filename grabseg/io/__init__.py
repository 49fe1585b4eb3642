"""Reading and writing files: pictures, hints, annotations and models."""
