"""A second decoder of snapwire's binary format, version 1, written from `schema/` alone."""
