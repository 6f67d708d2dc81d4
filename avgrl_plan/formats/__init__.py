"""One file a format, each with a line in `catalogue`. Beside them lies what several formats share."""
