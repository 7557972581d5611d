//! The commands that run traces through codecs, and read recordings.

mod compare;
mod decode;
mod encode;
mod headroom;
mod inspect;
mod lab;
mod options;
mod replay;
mod suggest;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compare the size, speed and error of codecs on a trace
    Compare(compare::Compare),
    /// Send a trace through a sender and a receiver, and record the packets that arrive
    Encode(encode::Encode),
    /// Turn a recording into a trace again
    Decode(decode::Decode),
    /// Show what each packet of a recording holds, and where the bits went
    Inspect(inspect::Inspect),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Compare(command) => command.run(),
            Self::Encode(command) => command.run(),
            Self::Decode(command) => command.run(),
            Self::Inspect(command) => command.run(),
        }
    }
}
