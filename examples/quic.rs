//! A stream in QUIC datagrams on loopback. QUIC adds what snapwire leaves to the transport: the server
//! proves who it is, and every packet is encrypted and safe from tampering.
//!
//! The server's certificate is for `localhost`. Pass another name to see the client refuse it.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, Connection, ConnectionError, Endpoint, SendDatagramError};
use quinn::{ServerConfig, TransportConfig};
use snapwire::{Bytes, Config, D2, Profile, Receiver, RigidBodyNetState, Sender};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TICK: Duration = Duration::from_millis(20);
/// quinn drops its oldest datagrams beyond this, so it has to hold one tick's packets.
const SEND_BUFFER_BYTES: usize = 16 * 1024;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // A real server gets its certificate from an authority, or ships it with the game as is done here.
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    let certificate = identity.cert.der().clone();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut trusted = RootCertStore::empty();
    trusted.add(certificate.clone())?;

    let mut transport = TransportConfig::default();
    transport.datagram_send_buffer_size(SEND_BUFFER_BYTES);
    let transport = Arc::new(transport);
    let mut server_config = ServerConfig::with_single_cert(vec![certificate], key.into())?;
    server_config.transport_config(transport.clone());
    let mut client_config = ClientConfig::with_root_certificates(Arc::new(trusted))?;
    client_config.transport_config(transport);

    let loopback = "127.0.0.1:0".parse()?;
    let server = Endpoint::server(server_config, loopback)?;
    let name = std::env::args().nth(1).unwrap_or_else(|| "localhost".to_owned());
    let client = Endpoint::client(loopback)?;
    let connecting = client.connect_with(client_config, server.local_addr()?, &name)?;

    tokio::try_join!(async { follow(connecting.await?).await }, async {
        own(server.accept().await.ok_or("the endpoint was closed")?.await?).await
    })?;
    Ok(())
}

/// Slides a puck along for a second, and hangs up once the client knows where it stopped.
pub async fn own(connection: Connection) -> Result<()> {
    let mut sender =
        Sender::new("server", &Config::binary_v2(Profile::default()).with_mtu(mtu(&connection)?))?;
    let (peer, puck) = (sender.add_peer()?, sender.spawn("puck")?);
    let (start, mut ticks, mut step) = (Instant::now(), tokio::time::interval(TICK), 0u8);
    let idle_space = connection.datagram_send_buffer_space();
    while step < 50 || !sender.is_acknowledged(peer) {
        tokio::select! {
            packet = connection.read_datagram() => {
                if let Err(error) = sender.receive(peer, start.elapsed().into(), &packet?) {
                    eprintln!("the server refused a packet: {error}");
                }
            }
            _ = ticks.tick() => {
                step = (step + 1).min(50);
                let speed = if step < 50 { 5.0 } else { 0.0 };
                let state = RigidBodyNetState::<D2>::new([f32::from(step) / 10.0, 1.0], 0.0);
                let now = start.elapsed().into();
                sender.set_state(puck, now, state.with_velocities([speed, 0.0], 0.0))?;
                // Packets that waited behind others on a congested link would arrive stale. The sender
                // keeps the newest state, which goes out once quinn has caught up.
                if connection.datagram_send_buffer_space() < idle_space {
                    continue;
                }
                sender.set_mtu(peer, mtu(&connection)?)?;
                while let Some((_, packet)) = sender.poll_transmit(now) {
                    send(&connection, packet)?;
                }
            }
        }
    }
    connection.close(0u32.into(), b"done");
    Ok(())
}

/// Prints where the puck is, until the server hangs up.
pub async fn follow(connection: Connection) -> Result<()> {
    let mut receiver = Receiver::new(&Config::binary_v2(Profile::default()))?;
    let (start, mut ticks) = (Instant::now(), tokio::time::interval(TICK));
    loop {
        tokio::select! {
            packet = connection.read_datagram() => {
                if let Err(ConnectionError::ApplicationClosed(_)) = packet {
                    return Ok(());
                }
                let received = match receiver.receive(start.elapsed().into(), &packet?) {
                    Ok(received) => received,
                    Err(error) => {
                        eprintln!("the client refused a packet: {error}");
                        continue;
                    }
                };
                for entity in received.updated() {
                    if let Some(state) = entity.body::<D2>() {
                        println!("{} is at {:.3?}", entity.name(), state.position);
                    }
                }
            }
            _ = ticks.tick() => {
                receiver.set_mtu(mtu(&connection)?)?;
                while let Some(packet) = receiver.poll_transmit(start.elapsed().into()) {
                    send(&connection, packet)?;
                }
            }
        }
    }
}

/// The largest datagram changes as quinn learns about the path, so it is asked for on every tick.
fn mtu(connection: &Connection) -> Result<usize> {
    Ok(connection.max_datagram_size().ok_or("the peer takes no datagrams")?)
}

fn send(connection: &Connection, packet: Bytes) -> Result<()> {
    match connection.send_datagram(packet) {
        // A packet that the path has just become too small for is merely lost, and the stream repairs that.
        // A closed connection is noticed by the next read.
        Ok(()) | Err(SendDatagramError::TooLarge | SendDatagramError::ConnectionLost(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
