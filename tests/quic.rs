//! The two ends of `examples/quic.rs`, on a connection that misbehaves.

#[path = "../examples/quic.rs"]
#[allow(dead_code, reason = "the tests make their own connections")]
mod example;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory};
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, Connection, Endpoint, ServerConfig, TransportConfig};

/// Congestion control that lets nothing out while it is shut.
#[derive(Clone, Default)]
struct Valve {
    is_shut: Arc<AtomicBool>,
}

impl Controller for Valve {
    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, _: u64) {}

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        if self.is_shut.load(Ordering::SeqCst) { 1 } else { self.initial_window() }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        1 << 20
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for Valve {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        self.clone_box()
    }
}

/// The server's end, which has the valve, and the client's.
async fn connect(valve: &Valve) -> (Connection, Connection) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (certificate, mut trusted) = (identity.cert.der().clone(), RootCertStore::empty());
    trusted.add(certificate.clone()).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut transport = TransportConfig::default();
    transport.congestion_controller_factory(Arc::new(valve.clone()));
    let mut config = ServerConfig::with_single_cert(vec![certificate], key.into()).unwrap();
    config.transport_config(Arc::new(transport));

    let loopback = "127.0.0.1:0".parse().unwrap();
    let (server, client) = (Endpoint::server(config, loopback).unwrap(), Endpoint::client(loopback).unwrap());
    let config = ClientConfig::with_root_certificates(Arc::new(trusted)).unwrap();
    let connecting = client.connect_with(config, server.local_addr().unwrap(), "localhost").unwrap();
    tokio::try_join!(async { server.accept().await.unwrap().await }, connecting).unwrap()
}

#[tokio::test]
async fn both_ends_go_on_after_a_refused_packet() {
    let (server, client) = connect(&Valve::default()).await;
    for end in [&server, &client] {
        end.send_datagram("no packet of snapwire".into()).unwrap();
    }
    tokio::try_join!(example::own(server), example::follow(client)).unwrap();
}

#[tokio::test]
async fn stale_states_do_not_pile_up_under_congestion() {
    let valve = Valve::default();
    let (server, client) = connect(&valve).await;
    valve.is_shut.store(true, Ordering::SeqCst);
    // It runs for ever without acknowledgements. A slow machine only gives it fewer ticks to go wrong in.
    tokio::time::timeout(Duration::from_millis(600), example::own(server.clone())).await.unwrap_err();
    valve.is_shut.store(false, Ordering::SeqCst);
    server.send_datagram("the end".into()).unwrap();
    let mut stale = 0;
    while client.read_datagram().await.unwrap() != "the end" {
        stale += 1;
    }
    // One tick's packet waits, and quinn's probes may take a few more past the valve.
    assert!(stale <= 5, "{stale} packets had queued up");
}
