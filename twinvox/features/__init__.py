"""From samples to warped speech frames."""
