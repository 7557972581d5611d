"""Version 1 of the binary packet: `packet.md`."""
