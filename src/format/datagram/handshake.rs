//! The datagrams that begin a session.
//!
//! A client says hello, is given a ticket, and says hello again with it. A ticket is good for one session, so a
//! replayed hello brings nobody back.

use crate::format::packet_error::PacketError;

/// Of the whole protocol between a server and a client.
pub(crate) const VERSION: u8 = 1;

const HELLO: u8 = 0x0e;
const ANSWER: u8 = 0x0f;
const TICKET: u8 = 0;
const REFUSAL: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Handshake {
    Hello(Hello),
    /// All that is understood of a hello of another version.
    Foreign {
        client_nonce: u32,
        version: u8,
    },
    Ticket {
        client_nonce: u32,
        ticket: u32,
        player: u32,
    },
    Refusal {
        client_nonce: u32,
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hello {
    pub client_nonce: u32,
    /// Zero until there is one.
    pub ticket: u32,
    /// What both ends must agree on, as JSON.
    pub terms: String,
}

impl Handshake {
    /// What a hello takes besides its terms.
    pub const OVERHEAD: usize = 14;

    pub fn to_bytes(&self) -> Vec<u8> {
        let word = u32::to_le_bytes;
        let mut bytes = match self {
            Self::Hello(Hello { client_nonce, ticket, terms }) => {
                [&[HELLO, VERSION], &word(*client_nonce)[..], &word(*ticket), terms.as_bytes()].concat()
            }
            Self::Foreign { client_nonce, version } => {
                [&[HELLO, *version], &word(*client_nonce)[..]].concat()
            }
            Self::Ticket { client_nonce, ticket, player } => {
                [&[ANSWER, TICKET], &word(*client_nonce)[..], &word(*ticket), &word(*player)].concat()
            }
            Self::Refusal { client_nonce, reason } => {
                [&[ANSWER, REFUSAL], &word(*client_nonce)[..], reason.as_bytes()].concat()
            }
        };
        bytes.extend(word(crc32fast::hash(&bytes)));
        bytes
    }

    pub fn read(datagram: &[u8]) -> Result<Self, PacketError> {
        if datagram.first().is_some_and(|lead| ![HELLO, ANSWER].contains(lead)) {
            return Err(PacketError::Malformed("it is not from a snapwire server or client"));
        }
        let (covered, check) = datagram.split_last_chunk().ok_or(PacketError::Truncated)?;
        let (&[lead, kind], mut rest) = covered.split_first_chunk().ok_or(PacketError::Truncated)?;
        if crc32fast::hash(covered) != u32::from_le_bytes(*check) {
            return Err(PacketError::Damaged);
        }
        let client_nonce = take_word(&mut rest)?;
        let text = |bytes: &[u8]| {
            str::from_utf8(bytes)
                .map(str::to_owned)
                .map_err(|_| PacketError::Malformed("its text is not UTF-8"))
        };
        Ok(match (lead, kind) {
            (HELLO, VERSION) => {
                Self::Hello(Hello { client_nonce, ticket: take_word(&mut rest)?, terms: text(rest)? })
            }
            (HELLO, version) => Self::Foreign { client_nonce, version },
            (_, TICKET) => {
                Self::Ticket { client_nonce, ticket: take_word(&mut rest)?, player: take_word(&mut rest)? }
            }
            (_, REFUSAL) => Self::Refusal { client_nonce, reason: text(rest)? },
            _ => return Err(PacketError::Malformed("it is an answer of an unknown kind")),
        })
    }
}

fn take_word(bytes: &mut &[u8]) -> Result<u32, PacketError> {
    let (word, rest) = bytes.split_first_chunk().ok_or(PacketError::Truncated)?;
    *bytes = rest;
    Ok(u32::from_le_bytes(*word))
}
