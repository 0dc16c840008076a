"""Synthetic places of use: rooms, microphones, noises and lines. Nothing here was recorded."""
