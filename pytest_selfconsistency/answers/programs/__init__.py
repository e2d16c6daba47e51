"""Answers that are code."""
