//! Each line of the input is one message. The stream has fields if the input begins with a space.

use snapwire::json::{Message, Reader, write_state, write_state_with_plain_data};
use snapwire::{Config, NetState, Profile, Recipient};

use crate::watch::Allowance;
use crate::{Sample, fields};

pub fn run(input: &[u8]) {
    let config = Config::json().with_max_entities(12);
    let config = if input.starts_with(b" ") { config.with_fields(fields::schema(9)) } else { config };
    let Sample { mut sender, peer, mut receiver, mut now, .. } = Sample::new(&config, 2);
    let (mut reader, mut allowance) = (Reader::new(), Allowance::default());
    for line in input.split(|&byte| byte == b'\n').take(16) {
        check_reading(&mut reader, line);
        if let Ok(state) = serde_json::from_slice(line) {
            check_serde(&state);
        }
        now += crate::script::pause(line.len() as u8);
        std::hint::black_box(Recipient::of(line));
        allowance.receive(&mut receiver, now, line);
        allowance.spend(line, || sender.receive(peer, now, line).map_err(|error| error.to_string())).ok();
        let answers: Vec<_> = std::iter::from_fn(|| Some(sender.poll_transmit(now)?.1)).collect();
        for answer in answers.into_iter().chain(std::iter::from_fn(|| receiver.poll_transmit(now))) {
            assert!(answer.len() <= 1200);
            reader.read(&answer).expect("an answer is a message");
        }
    }
}

fn check_serde(state: &NetState) {
    let text = serde_json::to_string(state).expect("what was read can be serialised");
    assert_eq!(serde_json::from_str(&text).ok(), Some(*state), "{text}");
}

fn check_reading(used: &mut Reader, line: &[u8]) {
    let mut fresh = Reader::new();
    let (first, second) = (used.read(line), fresh.read(line));
    assert_eq!(first.as_ref().err(), second.as_ref().err(), "an earlier message left something behind");
    if first.is_ok() {
        let text = str::from_utf8(line).expect("what is accepted is UTF-8").trim_start_matches('\u{feff}');
        serde_json::from_str::<&serde_json::value::RawValue>(text).expect("what is accepted is JSON");
    }
    let (Ok(Message::State(first)), Ok(Message::State(second))) = (first, second) else { return };
    assert_eq!(
        (first.items(), first.refused(), first.removed(), first.number()),
        (second.items(), second.refused(), second.removed(), second.number()),
        "an earlier message left something behind"
    );
    for item in first.items().chunks(1) {
        check_serde(&item[0].state);
        let mut plain = Vec::new();
        write_state_with_plain_data(&mut plain, item, None, None).expect("what was read can be written");
        assert!(matches!(fresh.read(&plain), Ok(Message::State(again)) if again.items() == item), "{item:?}");
        for rounding in [None, Some(&Profile::default())] {
            let mut written = Vec::new();
            write_state(&mut written, item, None, rounding).expect("what was read can be written");
            let Ok(Message::State(again)) = fresh.read(&written) else {
                panic!("{item:?} does not read back")
            };
            assert_eq!(again.refused(), []);
            assert!(
                rounding.is_some() || again.items() == item,
                "{item:?} reads back as {:?}",
                again.items()
            );
        }
    }
}
