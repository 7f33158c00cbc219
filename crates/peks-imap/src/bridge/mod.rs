//! An IMAP4rev1 server for an [`Archive`], on loopback, with a thread for each client.
//!
//! | Task | Its modules |
//! |---|---|
//! | reading commands within limits | `client` |
//! | running them | `session`, `login`, `folders`, `edit`, `fetch`, `search` |
//! | the folder as one client knows it | `selected` |
//! | describing mails | `listings`, `structure` |

mod archive;
mod client;
mod edit;
mod fetch;
mod folders;
mod listings;
mod login;
mod search;
mod selected;
mod session;
mod structure;

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

pub use self::archive::{Archive, Change, Failure, Folder, Id, Message, Summary};
use self::listings::Listings;
use self::login::Password;

/// A mail client opens one connection for each folder that it watches.
const MAX_CLIENTS: usize = 128;
/// How often a thread that waits looks whether it should stop, or has news.
const TICK: Duration = Duration::from_millis(100);

/// Serves one archive.
pub struct Server<'a> {
    archive: &'a dyn Archive,
    password: Password,
    patience: Duration,
    listings: Listings,
}

impl<'a> Server<'a> {
    /// Clients log in with the password, under any name. Each has `patience` for its login, for one
    /// command, and for reading an answer.
    pub fn new(archive: &'a dyn Archive, password: &str, patience: Duration) -> Self {
        Self {
            archive,
            password: Password::new(password.as_bytes()),
            patience,
            listings: Listings::default(),
        }
    }

    /// Listens at an address. It must be on loopback, since the mail goes out without TLS.
    pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
        if !address.ip().is_loopback() {
            let advice = "the bridge has no TLS, so it listens only on loopback, such as 127.0.0.1; \
                          reach it from elsewhere through ssh";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, advice));
        }
        TcpListener::bind(address)
    }

    /// Serves clients until `stop` is set, and then says goodbye to them.
    pub fn serve(&self, listener: &TcpListener, stop: &AtomicBool) {
        let is_stopping = || stop.load(Ordering::Relaxed);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_stopping() {
                    thread::sleep(TICK);
                }
                // Nothing but a connection ends a wait for one.
                let _ = listener.local_addr().and_then(TcpStream::connect);
            });
            let mut clients = Vec::<thread::ScopedJoinHandle<'_, ()>>::new();
            for socket in listener.incoming().take_while(|_| !is_stopping()) {
                // Joining keeps one client's panic from ending the server.
                clients
                    .extract_if(.., |client| client.is_finished())
                    .for_each(|client| drop(client.join()));
                match socket {
                    Ok(socket) if clients.len() < MAX_CLIENTS => {
                        clients.push(scope.spawn(|| session::run(self, socket, stop)));
                    }
                    Ok(mut socket) => {
                        drop(socket.write_all(b"* BYE Too many connections; close some\r\n"))
                    }
                    // As when the process has no file left to open.
                    Err(_) => thread::sleep(TICK),
                }
            }
        });
    }
}
