//! Who owns what among several peers.
