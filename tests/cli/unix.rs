//! Links, devices, pipes, signals and limits.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use crate::outputs::{WRITERS, folder};
use crate::support::{Folder, item, line, trace};

/// Runs a shell's line, in which `$0` is the command.
fn shell(folder: &Folder, script: &str) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_snapwire")]).current_dir(folder.path(".")).output().unwrap()
}

#[track_caller]
fn assert_fails(output: &Output, cause: &str) {
    let is_named = String::from_utf8_lossy(&output.stderr).contains(cause);
    assert!(output.status.code() == Some(1) && is_named, "{output:?}");
}

#[test]
fn every_name_of_standard_output_acts_as_a_dash() {
    let folder = folder();
    symlink("/dev/stdout", folder.path("link")).unwrap();
    let linux =
        ["/proc/self/fd/1", "/proc/$$/fd/1", "/dev/fd/3"].into_iter().filter(|_| cfg!(target_os = "linux"));
    for name in ["-", "/dev/stdout", "/dev/fd/1", "link"].into_iter().chain(linux) {
        let piped = shell(&folder, &format!("exec $0 encode trace -o {name} 3>&1"));
        assert!(piped.stdout == folder.read("recording"), "{name}");
        assert!(String::from_utf8_lossy(&piped.stderr).contains("updates took"), "{name}");

        folder.write("log", "before\n");
        shell(&folder, &format!("exec $0 encode trace -o {name} >>log 3>&1"));
        assert!(folder.read("log") == [b"before\n", &piped.stdout[..]].concat(), "{name}");
    }
    folder.fail("simulate --report /dev/stdout", &["--report needs a file"]);
}

#[test]
fn other_open_files_are_added_to() {
    let folder = folder();
    for (name, number) in [("/dev/stderr", 2), ("/dev/fd/3", 3)] {
        folder.write("log", "before\n");
        assert!(shell(&folder, &format!("$0 encode trace -o {name} {number}>>log")).status.success());
        assert!(folder.read("log") == [b"before\n", &folder.read("recording")[..]].concat(), "{name}");
    }
    folder.fail("decode recording -o /dev/stdin", &["standard input"]);
    assert_eq!(folder.read("trace"), trace(30, 1.0).as_bytes());
}

#[test]
fn a_pipe_or_a_device_is_written_in_place() {
    let folder = folder();
    let piped = shell(&folder, "mkfifo pipe && { $0 encode trace -o pipe >/dev/null & cat pipe; wait; }");
    assert!(piped.stdout == folder.read("recording"));
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
    folder.fail("encode pipe -o pipe", &["is the input too"]);

    let discarded = shell(&folder, "$0 encode trace -o /dev/null >/dev/null");
    assert!(discarded.status.success() && discarded.stderr.is_empty(), "{discarded:?}");
}

#[test]
fn a_link_is_written_through_and_permissions_stay() {
    let folder = folder();
    folder.write("private", "old");
    fs::set_permissions(folder.path("private"), Permissions::from_mode(0o640)).unwrap();
    for target in ["private", "absent"] {
        let link = format!("to-{target}");
        symlink(target, folder.path(&link)).unwrap();
        folder.succeed(&format!("encode trace -o {link}"));
        assert!(folder.path(&link).is_symlink() && folder.read(target) == folder.read("recording"));
    }
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("private"), mode("absent")), (0o640, mode("trace")));

    symlink("trace", folder.path("to-trace")).unwrap();
    folder.fail("encode trace -o to-trace", &["is the input too"]);
    folder.fail("encode /dev/stdin -o to-trace", &["is the input too"]);
    symlink("circle", folder.path("circle")).unwrap();
    folder.fail("encode trace -o circle", &["symbolic links"]);
}

#[test]
fn a_file_stays_if_there_is_no_space_for_its_replacement() {
    let folder = folder();
    folder.write("old", "precious");
    for writer in WRITERS {
        assert_fails(
            &shell(&folder, &format!("trap '' XFSZ; ulimit -f 1; $0 {writer} old")),
            "cannot write old",
        );
        assert_eq!((folder.read("old"), folder.file_count()), (b"precious".into(), 4));
    }
}

#[test]
fn a_signal_leaves_nothing_behind() {
    let folder = folder();
    folder.write("old", "precious");
    for signal in [1, 2, 9, 15] {
        let mut command = folder.command("encode - -o old");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // This is more than a pipe holds, so the command is at work when the write returns.
        let mut input = child.stdin.take().unwrap();
        input.write_all((trace(30, 1.0) + &"\n".repeat(1 << 20)).as_bytes()).unwrap();
        // A test run in the background may have inherited an order to ignore the signal, so a kill follows.
        shell(&folder, &format!("kill -{signal} {0}; kill -9 {0}", child.id()));
        child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
        assert!(child.wait().unwrap().signal().is_some());
        assert_eq!((folder.read("old"), folder.file_count()), (b"precious".into(), 4), "signal {signal}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux enforces the limit")]
fn a_comparison_that_does_not_fit_in_memory_is_refused() {
    let entities: Vec<_> = (0..8000).map(|number| item(&number.to_string(), "a", 0.0, 0, 1.0)).collect();
    let folder = Folder::with_trace(line(&entities));
    let output = shell(&folder, "ulimit -v 250000; $0 compare trace");
    assert_fails(&output, "not enough memory to run all codecs at once on 8000 entities");
}
