"""Inputs to entries."""
