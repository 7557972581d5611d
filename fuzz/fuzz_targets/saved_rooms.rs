//! Saved rooms, restored and then shared with another peer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snapwire_fuzz::saved_room::run(input));
