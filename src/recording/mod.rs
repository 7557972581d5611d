//! The file format of recorded packets.
