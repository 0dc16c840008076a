"""Resumable outputs, jobs and their runners. Nothing here knows of speech."""
