//! A server and two clients, of which one is on a scripted network, honest or hostile.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snapwire_fuzz::endpoints::run(input));
