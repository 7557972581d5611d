//! A full queue or an unread inbox is an error that costs only that peer, and passes.

use snapwire::MessageError;
use snapwire::endpoint::DatagramError;
use snapwire::limits::MAX_QUEUED_BYTES;

use crate::support::*;

const LENGTH: usize = 1000;
/// A record's header is one byte.
const FITTING: u32 = (MAX_QUEUED_BYTES / (LENGTH + 1 + 128)) as u32;

fn two_clients() -> Rig {
    Rig::new(1, stream(), |it| Controls::new().config(it)).with_seats(2, &delayed(20)).joined()
}

#[test]
fn a_full_queue_refuses_a_message_and_holds_up_no_other_client() {
    let mut rig = two_clients();
    let stuck = rig.peer(0);
    for number in 0..FITTING {
        rig.server.send(stuck, &numbered(number, LENGTH)).unwrap();
        rig.client(0).send(&numbered(number, LENGTH)).unwrap();
    }
    let next = numbered(FITTING, LENGTH);
    assert_eq!(rig.server.broadcast(&next), Err(MessageError::QueueFull(vec![stuck])));
    assert_eq!(rig.client(0).send(&next), Err(MessageError::QueueFull(vec![])));
    rig.wait(0.1);
    assert!(rig.seats[1].messages().eq([&next]));

    rig.wait_until(10.0, |rig| {
        rig.seats[0].messages().count().min(rig.messages().count()) == FITTING as usize
    });
    assert_eq!([rig.server.send(stuck, &next), rig.client(0).send(&next)], [Ok(()), Ok(())]);
    rig.wait(0.2);
    assert!(rig.seats[0].messages().map(number_of).eq(0..=FITTING));
    assert!(rig.messages().map(number_of).eq(0..=FITTING));
}

#[test]
fn unreliable_messages_have_a_queue_of_their_own() {
    let mut rig = two_clients();
    let is_queued = |number: &u32| rig.client(0).send(&numbered(*number, LENGTH).unreliable()).is_ok();
    assert_eq!((0..2 * FITTING).take_while(is_queued).count(), FITTING as usize);
    rig.client(0).send(&numbered(0, 4)).unwrap();
    rig.wait(0.2);
    assert!(rig.messages().any(|message| message.is_reliable()));
}

#[test]
fn a_client_that_does_not_read_loses_nothing() {
    let (mut rig, mut sent) = (two_clients(), 0);
    rig.seats[0].frames.reads_events = false;
    rig.run(8.0, |rig, _| {
        while rig.server.send(rig.peer(0), &numbered(sent, LENGTH)).is_ok() {
            sent += 1;
        }
    });
    assert!(rig.seats[0].errors.contains(&DatagramError::TooManyUnread) && sent < 2 * FITTING + 10);
    rig.seats[0].frames.reads_events = true;
    rig.wait_until(15.0, |rig| rig.seats[0].messages().count() == sent as usize);
    assert!(rig.seats[0].messages().map(number_of).eq(0..sent));
    assert_eq!(rig.seats[1].errors, []);
}

#[test]
fn a_client_that_fills_the_servers_inbox_costs_only_itself() {
    let (mut rig, mut sent) = (two_clients(), 0);
    rig.frames.reads_events = false;
    rig.run(8.0, |rig, _| {
        while rig.client(0).send(&numbered(sent, LENGTH)).is_ok() {
            sent += 1;
        }
    });
    assert!(rig.seats[0].errors.contains(&DatagramError::TooManyUnread) && sent < 2 * FITTING + 10);
    assert!(rig.server.commands().filter(|(_, command)| !command.is_repeat()).count() == 2);
    rig.client(1).send(&numbered(u32::MAX, 4)).unwrap();
    rig.wait(0.2);
    assert_eq!(rig.seats[1].errors, []);

    rig.frames.reads_events = true;
    rig.wait_until(15.0, |rig| rig.messages().count() == sent as usize + 1);
    assert!(rig.messages().map(number_of).filter(|&number| number != u32::MAX).eq(0..sent));
}
