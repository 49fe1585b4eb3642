"""Many pictures and their boxes, on one machine or a cluster."""
