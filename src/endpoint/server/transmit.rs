//! Puts a server's datagrams together.

use std::collections::VecDeque;
use std::hash::Hash;
use std::time::Duration;

use bytes::Bytes;

use super::facade::Server;
use super::forwarding::{self, Offer};
use super::player::Player;
use super::ticker::Ticker;
use crate::endpoint::disconnect::DisconnectReason;
use crate::format::datagram::{Common, Down, Forwarded};
use crate::state::Timestamp;
use crate::stream::{Carrier, Sight};

/// What a packet without states usually takes at most.
const EMPTY_PACKET_BYTES: usize = 24;
/// Enough of the budget for a datagram with an ack and a small piece of a message.
const KEPT_BYTES: usize = 256;

impl<A: Clone + Eq + Hash> Server<A> {
    /// The next datagram to send, and to whom. Call it after each frame's ticks until it gives none.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(A, Bytes)> {
        self.now = now.within_wire();
        if self.outbox.is_empty() {
            self.drop_the_silent();
            self.serve_players();
            self.serve_closing();
        }
        self.outbox.pop_front()
    }

    fn drop_the_silent(&mut self) {
        let silent =
            self.roster.iter().filter(|player| player.session.silence(self.now) > self.config.timeout);
        for peer in silent.map(|player| player.id).collect::<Vec<_>>() {
            self.see_off(peer, DisconnectReason::TimedOut);
        }
    }

    fn serve_closing(&mut self) {
        let sessions = &mut self.roster.closing;
        sessions.retain(|(_, closing)| !closing.is_over(self.now, &self.config));
        for (address, closing) in sessions {
            let datagram = closing.poll_transmit(self.now, &self.config);
            self.outbox.extend(datagram.map(|datagram| (address.clone(), datagram)));
        }
    }

    fn serve_players(&mut self) {
        let tick = self.ticker.tick;
        for player in self.roster.iter_mut() {
            let session = &mut player.session;
            session.outgoing.repair_losses(self.now, 2 * self.config.tick_length());
            let kept = if session.has_load(player.mtu) { KEPT_BYTES } else { 0 };
            self.sender.carrier(player.id).into_iter().for_each(|mut carrier| carrier.keep_space(kept));
            let has_news = player.commands.owes_report() && player.sent_tick < tick
                || self.config.forwards_commands && player.forwarding.tick < tick;
            if session.outgoing.is_waiting() || session.incoming.owes_ack() || has_news {
                self.sender.request_cargo_space(player.id);
            }
        }
        let mut packets: Vec<_> = std::iter::from_fn(|| self.sender.poll_transmit(self.now)).collect();
        packets.sort_by_key(|(peer, _)| peer.index());
        // Coding them is wasted between beats.
        let is_owed = |player: &Player<A>| {
            player.forwarding.tick < tick && self.sender.carrier(player.id).is_some_and(|it| it.is_beat())
        };
        let has_takers = self.config.forwards_commands && self.roster.iter().any(is_owed);
        let offers = if has_takers { self.offers() } else { Vec::new() };
        let mut packets = packets.into_iter().peekable();
        for player in self.roster.iter_mut() {
            let Some(carrier) = self.sender.carrier(player.id) else { continue };
            let own = std::iter::from_fn(|| packets.next_if(|(peer, _)| *peer == player.id));
            let bundles = bundle(own.map(|(_, packet)| packet), player.mtu);
            let (ticker, scratch, outbox) = (&self.ticker, &mut self.scratch, &mut self.outbox);
            Shipment { player, carrier, ticker, scratch, outbox, uncharged: 0 }.send(bundles, &offers);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        let (tick, schema) = (self.ticker.tick, &self.config.commands);
        let offer = |player: &Player<A>| {
            let forwarded = forwarding::code(player.number, &player.commands, tick, schema)?;
            Some(Offer { from: player.id, entities: player.entities.clone(), forwarded })
        };
        self.roster.iter().filter(|player| !player.entities.is_empty()).filter_map(offer).collect()
    }
}

/// Groups packets into as few datagrams as keep their order.
fn bundle(packets: impl Iterator<Item = Bytes>, mtu: usize) -> Vec<Vec<Bytes>> {
    let (mut bundles, mut space) = (Vec::<Vec<Bytes>>::new(), 0);
    for packet in packets {
        match bundles.last_mut().filter(|_| packet.len() + Common::PACKET_OVERHEAD <= space) {
            Some(last) => {
                space -= packet.len() + Common::PACKET_OVERHEAD;
                last.push(packet);
            }
            None => {
                space = mtu - Down::OVERHEAD - packet.len();
                bundles.push(vec![packet]);
            }
        }
    }
    bundles
}

/// One poll's datagrams to one client.
struct Shipment<'a, A> {
    player: &'a mut Player<A>,
    carrier: Carrier<'a>,
    ticker: &'a Ticker,
    scratch: &'a mut Vec<u8>,
    outbox: &'a mut VecDeque<(A, Bytes)>,
    /// The bytes around the packets that the stream has not been told of yet.
    uncharged: usize,
}

impl<A: Clone> Shipment<'_, A> {
    fn send(mut self, mut bundles: Vec<Vec<Bytes>>, offers: &[Offer]) {
        let Player { mentions, session, .. } = &mut *self.player;
        let fence = mentions.settle(&mut session.outgoing, |entity| self.carrier.sight(entity));
        let bare = Down { tick: self.ticker.tick, fence, ..Down::default() };
        let with = |packets| Down { common: Common { packets, ..Common::default() }, ..bare.clone() };
        if self.player.session.outgoing.is_waiting() {
            self.player.session.outgoing.refill(self.carrier.conditions());
        }
        let is_regular = !bundles.is_empty() || self.carrier.is_beat() && self.player.sent_tick < bare.tick;
        let mut forwarded = if is_regular { self.choose(offers) } else { Vec::new() };

        // Cargo goes last, so that no message is ahead of the spawn that it needs.
        let last = bundles.pop();
        bundles.into_iter().for_each(|packets| self.dispatch(&with(packets)));
        if let Some(packets) = last {
            self.load_and_dispatch(with(packets), &mut forwarded);
        }
        loop {
            let space =
                self.player.mtu.min(self.carrier.space()).saturating_sub(Down::OVERHEAD + EMPTY_PACKET_BYTES);
            let Player { session, commands, .. } = &*self.player;
            let has_news =
                commands.owes_report() || forwarded.last().is_some_and(|next| next.wire_bytes() <= space);
            let is_due =
                is_regular && has_news || (is_regular || session.is_pressed()) && session.has_load(space);
            // Reports and acks would use up the space that is being kept for messages.
            let is_cramped =
                session.outgoing.has_frame(self.player.mtu) && !session.outgoing.has_frame(space);
            let Some(packet) = (is_due && !is_cramped).then(|| self.carrier.empty_packet()).flatten() else {
                break;
            };
            if !self.load_and_dispatch(with(vec![packet]), &mut forwarded) {
                break;
            }
        }
        self.carrier.close();
    }

    /// The commands to forward.
    fn choose(&mut self, offers: &[Offer]) -> Vec<Forwarded> {
        let Player { id, mtu, forwarding, .. } = &mut *self.player;
        if !self.carrier.is_beat() || forwarding.tick == self.ticker.tick {
            return Vec::new();
        }
        let is_wanted = |offer: &&Offer| {
            offer.from != *id
                && offer.forwarded.wire_bytes() + Down::OVERHEAD + EMPTY_PACKET_BYTES <= *mtu
                && offer.entities.iter().any(|&it| self.carrier.sight(it) != Sight::None)
        };
        let wanted = offers.iter().filter(is_wanted).map(|offer| &offer.forwarded).collect();
        let tick_length = Duration::from_secs_f64(self.ticker.period / 1e6);
        forwarding.choose(wanted, self.ticker.tick, tick_length, self.carrier.conditions())
    }

    /// Fills a datagram with cargo and sends it. Returns whether any cargo fitted.
    fn load_and_dispatch(&mut self, mut down: Down, forwarded: &mut Vec<Forwarded>) -> bool {
        let mtu = self.player.mtu;
        down.report = self.player.commands.take_report(self.ticker);
        let mut has_cargo = false;
        if !forwarded.is_empty() || self.player.session.has_load(mtu) {
            down.write(self.scratch, mtu);
            let mut space = (mtu - self.scratch.len()).min(self.carrier.space());
            while let Some(next) = forwarded.pop_if(|next| next.wire_bytes() <= space) {
                space -= next.wire_bytes();
                down.forwarded.push(next);
            }
            has_cargo = self.player.session.load(&mut down.common, space) || !down.forwarded.is_empty();
        }
        self.dispatch(&down);
        self.carrier.charge(std::mem::take(&mut self.uncharged));
        has_cargo
    }

    fn dispatch(&mut self, down: &Down) {
        down.write(self.scratch, self.player.mtu);
        debug_assert!(self.scratch.len() <= self.player.mtu);
        self.uncharged += self.scratch.len() - down.common.packets.iter().map(Bytes::len).sum::<usize>();
        self.player.sent_tick = down.tick;
        let datagram = self.player.session.seal(self.scratch);
        self.outbox.push_back((self.player.address.clone(), datagram));
    }
}
