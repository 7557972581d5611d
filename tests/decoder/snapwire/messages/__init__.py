"""Frames of messages: `frames.md`."""
