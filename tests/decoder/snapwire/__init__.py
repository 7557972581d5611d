"""A second decoder of snapwire's formats, written from `schema/` alone."""
