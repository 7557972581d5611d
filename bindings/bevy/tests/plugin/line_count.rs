//! Counts the example's networking.
//!
//! Every line of `net.rs` counts, but for blanks and comments. In the other files a line counts if it names
//! anything that the plugin exports or a method of those, `net` itself, or what only the network needs of a type.

use std::collections::BTreeSet;
use std::fs;

const LIMIT: usize = 40;
const ALSO_NETWORKING: [&str; 8] =
    ["bevy_snapwire", "net", "serde", "Serialize", "Deserialize", "MapEntities", "is_repeat", "about"];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The names that the prelude exports, read from its source.
fn exports() -> BTreeSet<&'static str> {
    let uses = include_str!("../../src/lib.rs").split("pub use ").skip(1);
    uses.flat_map(|path| words(path.split(';').next().unwrap().rsplit("::").next().unwrap())).collect()
}

#[test]
fn the_examples_networking_takes_at_most_40_lines() {
    let mut names = exports();
    assert!(names.contains("Replicated") && names.contains("is_server") && names.contains("Udp"));
    names.extend(ALSO_NETWORKING);
    let mut counted = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/coop")).unwrap() {
        let path = file.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        assert!(!source.contains("rustfmt::skip"));
        let code = source.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
        let is_networking =
            |line: &&str| path.ends_with("net.rs") || words(line).any(|word| names.contains(word));
        counted.extend(code.filter(is_networking).map(str::to_owned));
    }
    println!("{}\n{} lines of networking", counted.join("\n"), counted.len());
    assert!(counted.len() <= LIMIT);
}
