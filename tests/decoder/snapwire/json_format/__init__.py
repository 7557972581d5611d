"""Streams in JSON: `message.schema.json`."""
