"""What the scripts in steps/ share: settings, resumable outputs and jobs."""
