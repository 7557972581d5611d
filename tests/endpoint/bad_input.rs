//! Malformed or excessive input is a typed error, and costs only its sender.

use snapwire::PacketError;
use snapwire::endpoint::DatagramError;
use snapwire::limits::MAX_MESSAGE_BYTES;

use crate::support::*;

fn two_clients() -> Rig {
    let mut rig = Rig::new(1, stream(), |it| Controls::new().config(it)).with_seats(2, &delayed(20)).joined();
    rig.wait(1.0);
    rig
}

/// The second client still has its commands and messages go through.
fn assert_bystander_is_served(rig: &mut Rig) {
    let peer = rig.peer(1);
    rig.server.send(peer, &numbered(77, 4)).unwrap();
    rig.run(0.2, |rig, _| assert!(!rig.server.command(peer).unwrap().is_repeat()));
    assert_eq!(rig.seats[1].messages().last(), Some(&numbered(77, 4)));
    assert_eq!(rig.seats[1].errors, []);
}

/// What a client's datagram has before the pieces of a frame.
fn frame(number: u64) -> Bits {
    Bits::default().flags([0, 0, 0, 1]).number(7, number)
}

fn reliable_piece(bits: Bits, id: u64, length: usize, offset: usize, bytes: &[u8]) -> Bits {
    bits.flags([1, 1, 0, 0]).number(7, id).number(12, length as u64).number(12, offset as u64).bytes(bytes)
}

fn assert_malformed(outcome: Result<(), DatagramError>, words: &str) {
    let is_named = |reason: &str| reason.contains(words);
    assert!(
        matches!(outcome, Err(DatagramError::Packet(PacketError::Malformed(it))) if is_named(it)),
        "{outcome:?}"
    );
}

#[test]
fn a_datagram_that_follows_the_specification_is_read() {
    let mut rig = two_clients();
    let whole = |bits: Bits| bits.flags([1, 1, 1, 0]).number(7, 0).bytes(b"\0hello").flags([0, 0]).finish();
    rig.forge_up(0, &whole(frame(0))).unwrap();
    let head = Bits::default().number(16, rig.server.tick_number()).flags([0, 0, 0, 0, 1]).number(7, 0);
    rig.forge_down(0, &whole(head)).unwrap();
    rig.wait(0.1);
    assert!(rig.messages().chain(rig.seats[0].messages()).map(|it| it.as_bytes()).eq([b"hello"; 2]));
}

#[test]
fn strays_and_damaged_datagrams_are_refused() {
    let mut rig = two_clients();
    let (real, now) = (rig.seats[0].sent_up.last().unwrap().datagram.clone(), rig.frames.clock(rig.now));
    assert_eq!(rig.server.receive(9, now, &real), Err(DatagramError::NotConnected));
    assert_eq!(rig.server.receive(1, now, &real), Err(PacketError::Damaged.into()));
    for original in [real, rig.seats[0].sent_up[0].datagram.clone()] {
        for bit in 0..8 * original.len() {
            let mut damaged = original.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(rig.server.receive(0, now, &damaged).is_err());
            assert!(rig.server.receive(0, now, &original[..bit / 8]).is_err());
        }
    }
    assert_bystander_is_served(&mut rig);
}

#[test]
fn a_command_too_far_ahead_is_refused() {
    let mut rig = two_clients();
    let tick = rig.server.tick_number() + 121;
    let body = Bits::default().flags([0, 1]).u(12, tick).number(2, 0).u(16, 0).flags([0; 4]);
    assert_eq!(rig.forge_up(0, &body.finish()), Err(DatagramError::TooEarly(tick)));
    assert_bystander_is_served(&mut rig);
}

#[test]
fn impossible_frames_and_acks_are_refused() {
    let mut rig = two_clients();
    let ack = Bits::default().flags([0, 0, 1]).number(7, 5).flags([0]).bytes(&[]).flags([0, 0]);
    assert_malformed(rig.forge_up(0, &ack.finish()), "never sent");
    let mut refusal = |pieces: Bits| rig.forge_up(0, &pieces.flags([0, 0]).finish());
    assert_malformed(refusal(reliable_piece(frame(0), 0, 10, 8, b"abc")), "outside");
    assert_malformed(
        refusal(reliable_piece(reliable_piece(frame(0), 0, 10, 0, b"a"), 0, 99, 98, b"a")),
        "disagree",
    );
    let many = (0..30).fold(frame(0), |bits, id| reliable_piece(bits, id, MAX_MESSAGE_BYTES, 0, b"a"));
    assert_malformed(refusal(many), "more messages");
    assert_malformed(refusal(frame(0).flags([1, 0, 1]).bytes(&[2])), "unreliable");
    assert_bystander_is_served(&mut rig);
    assert_eq!(rig.server.peers().count(), 2);
}

/// A game that passed such a message on would have had every other client refuse its frames for good.
#[test]
fn a_message_just_over_the_limit_never_reaches_the_game() {
    let mut rig = two_clients();
    let record = vec![0; 1 + MAX_MESSAGE_BYTES + 1];
    let forge = |(number, bytes): (usize, &[u8])| {
        let piece = reliable_piece(frame(number as u64), 0, record.len(), 60_000 * number, bytes);
        rig.forge_up(0, &piece.flags([0, 0]).finish())
    };
    let last = record.chunks(60_000).enumerate().map(forge).last().unwrap();
    assert!(matches!(last, Err(DatagramError::Packet(PacketError::Limit { limit: MAX_MESSAGE_BYTES, .. }))));
    assert_bystander_is_served(&mut rig);
    assert_eq!(rig.messages().count(), 0);
}

#[test]
fn the_first_bytes_of_large_messages_take_little_memory() {
    let mut rig = two_clients();
    let many = (0..19).fold(frame(0), |bits, id| reliable_piece(bits, id, MAX_MESSAGE_BYTES, 0, b"a"));
    let used = allocation_counter::measure(|| rig.forge_up(0, &many.flags([0, 0]).finish()).unwrap());
    assert!(used.bytes_max < 100_000, "{used:?}");
}
