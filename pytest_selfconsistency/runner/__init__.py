"""All that knows pytest: settings, case files, outcomes, look-ahead and xdist."""
