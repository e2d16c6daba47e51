"""Answers to a winner, and when to stop. Pure."""
