"""Version 2 of the binary packet: `packet-v2.md`, `motion-v2.md` and `fields-v2.md`."""
