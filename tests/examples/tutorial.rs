//! Follows `docs/tutorial.md`: writes its files, applies its diffs, and runs the game after each step.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use crate::support::{BUILT, KillOnDrop, succeed};

const PAGE: &str = include_str!("../../docs/tutorial.md");
/// A game that has not printed an awaited line by then never will.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

#[test]
fn the_game_prints_what_the_page_says_after_each_step() {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir(project.path().join("src")).unwrap();
    let mut runs = 0;
    for block in PAGE.replace("\r\n", "\n").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("rust", code) => {
                let path = code.lines().next().and_then(|line| line.strip_prefix("// ")).unwrap();
                fs::write(project.path().join(path), code).unwrap();
            }
            ("diff", diff) => apply(project.path(), diff),
            ("text", expected) => {
                play(&compile(project.path()), expected);
                runs += 1;
            }
            _ => {}
        }
    }
    assert_eq!(runs, 4);
}

fn apply(project: &Path, diff: &str) {
    let (header, hunks) = diff.split_once('\n').unwrap();
    let path = project.join(header.strip_prefix("--- ").unwrap());
    let mut code = fs::read_to_string(&path).unwrap();
    for hunk in hunks.split("@@\n") {
        let without = |sign: char| -> String {
            hunk.split_inclusive('\n').filter(|line| !line.starts_with(sign)).map(|line| &line[1..]).collect()
        };
        let (before, after) = (without('+'), without('-'));
        assert_eq!(code.matches(&before).count(), 1, "this does not name one place:\n{hunk}");
        code = code.replace(&before, &after);
    }
    fs::write(path, code).unwrap();
}

/// Calls the compiler itself, since Cargo would build Rapier again for a new project.
fn compile(project: &Path) -> PathBuf {
    let game = project.join("rink").with_extension(std::env::consts::EXE_EXTENSION);
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--deny=warnings", "-o"]).arg(&game).arg(project.join("src/main.rs"));
    rustc.arg("-L").arg(BUILT["rapier2d"].parent().unwrap());
    for library in ["snapwire", "rapier2d"] {
        rustc.arg(format!("--extern={library}={}", BUILT[library].display()));
    }
    succeed(rustc.output().unwrap());
    game
}

/// Waits for a client to print the expected lines in order. In them, `…` stands for any text.
fn play(game: &Path, expected: &str) {
    let start = |role, address: &str| {
        KillOnDrop(Command::new(game).args([role, address]).stdout(Stdio::piped()).spawn().unwrap())
    };
    let mut server = start("server", "127.0.0.1:0");
    let mut invitation = String::new();
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut invitation).unwrap();
    let mut client = start("client", invitation.split_whitespace().last().unwrap());

    let printed = BufReader::new(client.0.stdout.take().unwrap());
    let (found, finds) = mpsc::channel();
    let patterns: Vec<String> = expected.lines().map(str::to_owned).collect();
    thread::spawn(move || {
        let mut lines = printed.lines().map_while(Result::ok);
        for pattern in patterns {
            let fits = |line: String| match pattern.split_once('…') {
                Some((start, end)) => line.starts_with(start) && line.ends_with(end),
                None => line == pattern,
            };
            found.send(lines.any(fits)).ok();
        }
    });
    for pattern in expected.lines() {
        assert_eq!(finds.recv_timeout(GIVE_UP_AFTER), Ok(true), "the client never printed {pattern:?}");
    }
}
