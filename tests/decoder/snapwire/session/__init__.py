"""The datagrams of a server and a client: `datagram.md`."""
