"""LLM regression tests for pytest: sample, vote, and gate the build on accuracy."""
