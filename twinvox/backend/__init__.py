"""Scorers, and the transforms, PLDA, calibration and development trials that they are made from."""
