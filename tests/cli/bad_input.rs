use std::process::Stdio;

use crate::saved_files::gzip;
use crate::support::{FORMATS, Folder, item, line, trace};

#[test]
fn a_bad_trace_gives_its_file_line_and_cause_and_leaves_the_output_alone() {
    let (good, ball) = (trace(2, 1.0), line(&[item("ball", "a", 50.0, 0, 7.5)]));
    let third = |bad: &[u8]| [good.as_bytes(), bad].concat();
    let cases: [(Vec<u8>, &[&str]); 12] = [
        (third(ball.replace("7.5", "null").as_bytes()), &["trace:3:", "\"ball\"", "\"p\""]),
        (
            third(ball.replace("7.5", "1e21").as_bytes()),
            &["trace:3:", "\"ball\"", "position", "out of range"],
        ),
        (third(ball.replace("7.5", "NaN").as_bytes()), &["trace:3:", "expected a value", "NaN"]),
        (third(&ball.as_bytes()[..60]), &["trace:3:", "ends in the middle"]),
        (third(format!("{}\n{ball}", &ball[..ball.len() - 2]).as_bytes()), &["trace:3:", "expected a comma"]),
        (third(b"{\"t\":\"caf\xE9\"}"), &["trace:3:", "UTF-8"]),
        (format!("{good}oops").replace('\n', "\r\n").into(), &["trace:3:", "expected a message"]),
        (gzip(good.as_bytes())[..90].into(), &["trace", "cannot read"]),
        ([gzip(good.as_bytes()), b"junk".into()].concat(), &["trace", "not gzip"]),
        ([gzip(good.as_bytes()), b"\0\0junk".into()].concat(), &["trace", "not gzip"]),
        (b"\x28\xB5\x2F\xFD".into(), &["trace", "zstd"]),
        (Vec::new(), &["trace", "no updates"]),
    ];
    for (trace, words) in cases {
        let folder = Folder::with_trace(trace);
        folder.write("recording", "precious");
        folder.fail("encode trace -o recording", words);
        folder.fail("encode trace -o recording --format v2", words);
        folder.fail("compare trace", words);
        assert_eq!((folder.read("recording"), folder.file_count()), (b"precious".into(), 2));
    }
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let bomb = [gzip(b"{\"t\":\""), gzip(&[b'x'; 1 << 20]).repeat(1000)].concat();
    Folder::with_trace(bomb).fail("encode trace -o recording", &["trace:1:", "limit of 64 MiB"]);
}

#[test]
fn bad_options_and_paths_are_named() {
    let folder = Folder::with_trace(trace(2, 1.0));
    folder.write(
        "typo",
        r#"{"positon":0.001,"rotation":0.001,"linear_velocity":0.01,"angular_velocity":0.01}"#,
    );
    folder.fail("compare trace --profile typo", &["typo", "positon"]);
    folder.fail("compare trace --loss 100", &["--loss", "below 100"]);
    folder.fail("compare trace --ack-delay -1", &["--ack-delay", "from 0"]);
    folder.fail("compare trace --mtu 3", &["mtu"]);
    folder.fail("encode trace -o recording --format v3", &["--format", "v2"]);
    folder.fail("encode trace -o recording --format v2 --mtu 3", &["mtu"]);
    folder.fail("compare absent", &["cannot read absent"]);
    folder.fail("encode trace -o absent/recording", &["cannot write absent/recording"]);
    folder.fail("encode trace -o ./trace", &["is the input too"]);
    folder.fail("decode trace -o decoded", &["trace", "not a snapwire recording"]);
    assert_eq!((folder.read("trace"), folder.file_count()), (trace(2, 1.0).into(), 2));
}

#[test]
fn a_truncated_or_damaged_recording_yields_what_is_whole() {
    let folder = Folder::with_trace(trace(30, 1.0));
    for format in FORMATS {
        let (whole, recording) = (folder.round_trip(format), folder.read("recording"));
        let (middle, mut damaged) = (recording.len() * 3 / 4, recording.clone());
        damaged[middle..].fill(0);
        for (bytes, cause) in [(&recording[..middle], "truncated"), (&damaged, "damaged")] {
            folder.write("broken", bytes);
            folder.fail("inspect broken", &["broken", cause]);
            folder.write("decoded", "");
            folder.fail("decode broken -o decoded", &["broken", cause, "whole packets"]);
            let decoded = String::from_utf8(folder.read("decoded")).unwrap();
            assert!(whole.starts_with(&decoded) && (10..30).contains(&decoded.lines().count()), "{decoded}");
        }
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with_trace(trace(30, 1.0));
    folder.round_trip("");
    for arguments in
        ["decode recording", "inspect recording", "encode trace -o -", "encode trace -o recording"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}
