"""The stages that every reader of prose shares."""
