"""Every file format that twinvox reads or writes."""
