//! Reliable messages that carry their number, so that the reader can tell what became of them.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;
use snapwire::{Message, MessageError};

use crate::sim::time::TICK_RATE;

/// Each end of each link chats four times a second.
pub const CHAT_TICKS: u64 = TICK_RATE as u64 / 4;

#[derive(Clone, Copy, Debug, PartialEq, bitcode::Encode, bitcode::Decode)]
pub enum News {
    Goal { team: u8 },
    Chat,
}

#[derive(bitcode::Encode, bitcode::Decode)]
struct Letter {
    number: u32,
    news: News,
}

/// The writing end of one direction of a link.
#[derive(Default)]
pub struct Outbox {
    /// What the library's queue has had no room for yet.
    waiting: VecDeque<News>,
    sent: u32,
}

/// The reading end.
#[derive(Default)]
pub struct Inbox {
    read: BTreeSet<u32>,
    repeated_or_overtaken: u32,
}

impl Outbox {
    pub fn push(&mut self, news: News) {
        self.waiting.push_back(news);
    }

    /// Hands over what is waiting, until the library's queue is full.
    pub fn flush(&mut self, mut send: impl FnMut(&Message) -> Result<(), MessageError>) -> Result<()> {
        while let Some(&news) = self.waiting.front() {
            match send(&Message::from_bitcode(&Letter { number: self.sent, news })?) {
                Err(MessageError::QueueFull(_)) => break,
                result => result?,
            }
            self.waiting.pop_front();
            self.sent += 1;
        }
        Ok(())
    }
}

impl Inbox {
    pub fn read(&mut self, message: &Message) -> Result<News> {
        let Letter { number, news } = message.to_bitcode()?;
        self.repeated_or_overtaken += u32::from(self.read.last().is_some_and(|&highest| number <= highest));
        self.read.insert(number);
        Ok(news)
    }
}

/// What became of the messages of one or more directions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub sent: u32,
    pub missing: u32,
    pub repeated_or_overtaken: u32,
}

impl Tally {
    pub fn add(&mut self, from: &Outbox, to: &Inbox) {
        self.sent += from.sent;
        self.missing += from.sent.abs_diff(to.read.len() as u32);
        self.repeated_or_overtaken += to.repeated_or_overtaken;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends four messages, and reads those with these numbers.
    fn tally_after_reading(numbers: &[usize]) -> Tally {
        let (mut outbox, mut inbox, mut messages) = (Outbox::default(), Inbox::default(), Vec::new());
        (0..4).for_each(|_| outbox.push(News::Chat));
        let send = |message: &Message| {
            messages.push(message.clone());
            Ok(())
        };
        outbox.flush(send).unwrap();
        numbers.iter().for_each(|&number| assert_eq!(inbox.read(&messages[number]).unwrap(), News::Chat));
        let mut tally = Tally::default();
        tally.add(&outbox, &inbox);
        tally
    }

    #[test]
    fn lost_repeated_and_overtaken_messages_are_counted() {
        let sound = Tally { sent: 4, ..Tally::default() };
        assert_eq!(tally_after_reading(&[0, 1, 2, 3]), sound);
        assert_eq!(tally_after_reading(&[0, 2]), Tally { missing: 2, ..sound });
        assert_eq!(tally_after_reading(&[0, 1, 1, 2, 3]), Tally { repeated_or_overtaken: 1, ..sound });
        assert_eq!(tally_after_reading(&[0, 2, 1, 3]), Tally { repeated_or_overtaken: 1, ..sound });
    }
}
