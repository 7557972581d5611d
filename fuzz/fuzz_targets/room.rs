//! Three peers in a room on a scripted network, honest or hostile.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snapwire_fuzz::room::run(input));
