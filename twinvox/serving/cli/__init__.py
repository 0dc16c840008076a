"""The twinvox command."""
