//! Prints this platform's transcript.

fn main() {
    print!("{}", snapwire_portable::transcript());
}
