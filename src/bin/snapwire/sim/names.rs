//! Names that recordings, reports and summaries share.

/// The name of the peer that simulates a scene.
pub const OWNER: &str = "host";

/// A choice as it is spelt on the command line.
pub fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
