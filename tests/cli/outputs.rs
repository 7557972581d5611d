//! The command never destroys a file that it did not finish replacing.

use std::fs::{self, File};

use crate::support::{Folder, profile_with, trace};

/// Each way to write a file, which is to be named last.
pub const WRITERS: [&str; 4] = [
    "encode trace -o",
    "decode recording -o",
    "record --scene stack --seconds 0.1",
    "simulate --scene stack --seconds 0.1 --report",
];

/// A folder with the three files `trace`, `profile` and `recording`.
pub fn folder() -> Folder {
    let folder = Folder::with_trace(trace(30, 1.0));
    folder.declare("{}");
    folder.succeed("encode trace -o recording");
    folder
}

#[test]
fn a_faulty_recording_never_replaces_a_file() {
    let folder = folder();
    let recording = folder.read("recording");
    folder.write("old", "precious");
    for (length, outcome) in
        [(3, "truncated"), (100, "was not written"), (recording.len() / 2, "left as it was")]
    {
        folder.write("cut", &recording[..length]);
        folder.fail("decode cut -o old", &["cut", outcome]);
        assert_eq!((folder.read("old"), folder.file_count()), (b"precious".into(), 5));
    }
}

#[test]
fn what_is_whole_goes_to_a_new_or_empty_file_if_there_is_any() {
    let folder = folder();
    let recording = folder.read("recording");
    folder.write("cut", &recording[..100]);
    folder.fail("decode cut -o new", &["truncated", "was not written"]);
    assert!(!folder.path("new").exists());

    folder.write("cut", &recording[..recording.len() / 2]);
    folder.write("empty", "");
    for name in ["new", "empty"] {
        folder.fail(&format!("decode cut -o {name}"), &["truncated", "all that was whole"]);
        assert!(folder.read(name).starts_with(b"{"));
    }
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    let folder = folder();
    let recording = folder.read("recording");
    fs::hard_link(folder.path("trace"), folder.path("twin")).unwrap();
    for arguments in [
        "encode trace -o twin",
        "encode - -o trace",
        "encode - -o twin",
        "encode trace --profile profile -o profile",
        "encode recording --profile - -o trace",
        "decode recording -o ./recording",
        "decode - -o trace",
        "simulate --profile profile --report profile",
        "simulate --profile - --report trace",
    ] {
        folder.fail(arguments, &["is the input too"]);
    }
    for (arguments, input) in [
        ("encode trace -o -", "trace"),
        ("encode trace -o other", "trace"),
        ("compare -", "trace"),
        ("decode recording", "recording"),
        ("inspect recording", "recording"),
        ("simulate --profile profile", "profile"),
    ] {
        let appended = File::options().append(true).open(folder.path(input)).unwrap();
        let output = folder.command(arguments).stdout(appended).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("is the input too"), "{arguments}");
    }
    let expected = [trace(30, 1.0).into(), profile_with("{}").into(), recording];
    assert!(["trace", "profile", "recording"].map(|name| folder.read(name)) == expected);
}

#[test]
fn a_folder_or_a_read_only_file_is_refused() {
    let folder = folder();
    folder.write("locked", "precious");
    let mut permissions = fs::metadata(folder.path("locked")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(folder.path("locked"), permissions).unwrap();
    for writer in WRITERS {
        folder.fail(&format!("{writer} locked"), &["cannot write locked", "read-only"]);
        folder.fail(&format!("{writer} ."), &["cannot write ."]);
    }
    assert_eq!((folder.read("locked"), folder.file_count()), (b"precious".into(), 4));
}
