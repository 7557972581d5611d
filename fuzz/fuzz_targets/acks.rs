//! Forged and damaged acks and pings against a live sender, in every format.

#![no_main]

use snapwire_fuzz::exchange::{Threat, run};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(input, Threat::Acks));
