"""Transforms, PLDA, score normalisation and calibration, on arrays."""
