//! The `snapwire` command. It uses the library's public API only.

mod codec;
mod input;
mod output;
mod profile;
mod sim;
mod trace;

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
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
