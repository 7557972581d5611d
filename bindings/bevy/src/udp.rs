//! The one transport that comes with the plugin.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;
use snapwire::limits::MAX_PACKET_BYTES;

use crate::error::NetError;
use crate::packets::{Address, Packet, Packets};

/// The most datagrams that wait for a frame. The rest of a flood stays in the socket.
const MAX_WAITING: usize = 4096;
/// How often the thread looks whether it is still wanted, and how long it pauses after a failure.
const PATIENCE: Duration = Duration::from_millis(20);

/// While this resource exists, the packets of [socket addresses](Address::Socket) travel over plain UDP.
///
/// A thread reads the socket, to note when each packet arrives. It ends when the resource is dropped.
#[derive(Resource, Debug)]
pub struct Udp {
    socket: UdpSocket,
    address: SocketAddr,
    arrivals: Mutex<mpsc::Receiver<io::Result<Arrival>>>,
    // It is dropped after the channel, on which its thread may be blocked.
    _listener: Listener,
}

#[derive(Debug)]
struct Arrival {
    packet: Packet,
    time: Instant,
}

impl Udp {
    /// Opens a socket. A client can take any port, as in `"0.0.0.0:0"`.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        let (sender, arrivals) = mpsc::sync_channel(MAX_WAITING);
        let address = socket.local_addr()?;
        let listener = Listener::start(socket.try_clone()?, sender)?;
        Ok(Self { socket, address, arrivals: Mutex::new(arrivals), _listener: listener })
    }

    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

#[derive(Debug)]
struct Listener {
    is_wanted: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    fn start(socket: UdpSocket, arrivals: mpsc::SyncSender<io::Result<Arrival>>) -> io::Result<Self> {
        socket.set_read_timeout(Some(PATIENCE))?;
        let is_wanted = Arc::new(AtomicBool::new(true));
        let flag = is_wanted.clone();
        let thread = thread::Builder::new().name("snapwire udp".into()).spawn(move || {
            let mut buffer = vec![0; MAX_PACKET_BYTES];
            while flag.load(Ordering::Relaxed) {
                let Some(outcome) = read(&socket, &mut buffer).transpose() else { continue };
                if outcome.is_err() {
                    thread::sleep(PATIENCE);
                }
                if arrivals.send(outcome).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self { is_wanted, thread: Some(thread) })
    }
}

/// It waits for the thread, so that the port can be bound again at once.
impl Drop for Listener {
    fn drop(&mut self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn read(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<Option<Arrival>> {
    match socket.recv_from(buffer) {
        Ok((length, from)) => Ok(Some(Arrival {
            time: Instant::now(),
            packet: Packet::new(from.into(), buffer[..length].to_vec()),
        })),
        Err(error) => match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted => Ok(None),
            // Windows reports here that an earlier datagram found no socket. That peer will time out.
            ErrorKind::ConnectionReset => Ok(None),
            _ => Err(error),
        },
    }
}

pub(crate) fn read_socket(
    udp: Res<Udp>,
    time: Option<Res<Time<Real>>>,
    mut packets: ResMut<Packets>,
    mut errors: MessageWriter<NetError>,
) {
    // A clock that the app steps by hand may be ahead of the real one.
    let now = Instant::now();
    let frame_start = time.and_then(|time| time.last_update()).map_or(now, |start| start.min(now));
    for outcome in udp.arrivals.lock().unwrap_or_else(PoisonError::into_inner).try_iter().take(MAX_WAITING) {
        match outcome {
            Ok(Arrival { packet, time }) => {
                packets
                    .incoming
                    .push_back(Packet { waited: frame_start.saturating_duration_since(time), ..packet });
            }
            Err(error) => _ = errors.write(NetError::Socket(format!("reading on {}: {error}", udp.address))),
        }
    }
}

/// It leaves the packets of other transports in the queue.
pub(crate) fn write_socket(udp: Res<Udp>, mut packets: ResMut<Packets>, mut errors: MessageWriter<NetError>) {
    packets.outgoing.retain(|packet| {
        let Address::Socket(to) = packet.address else { return true };
        if let Err(error) = udp.socket.send_to(&packet.bytes, to) {
            errors.write(NetError::Socket(format!("sending to {to}: {error}")));
        }
        false
    });
}
