//! The `snapwire` command. It uses the library's public API only.

mod codec;
mod sim;

use std::process::ExitCode;

use clap::Parser;

/// Measures, records and simulates physics on the network.
#[derive(Parser)]
#[command(version)]
enum Command {
    #[command(flatten)]
    Codec(codec::Command),
    #[command(flatten)]
    Sim(sim::Command),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Codec(command) => command.run(),
        Command::Sim(command) => command.run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
