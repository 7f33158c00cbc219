//! `imap`. A build without that feature still knows the command, so that it can say what it lacks.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::args::{State, Token, Where};
use crate::status::Status;
use crate::unlock::OneSecretKey;

#[derive(Args)]
pub(crate) struct Imap {
    /// Where to listen, which must be on loopback
    #[arg(
        long,
        env = "PEKS_IMAP_LISTEN",
        value_name = "ADDRESS:PORT",
        default_value = "127.0.0.1:1143"
    )]
    listen: SocketAddr,
    /// A file whose first line is the password that clients must give, under any name
    #[arg(long, value_name = "FILE")]
    password_file: PathBuf,
    #[command(flatten)]
    key: OneSecretKey,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    at: Where,
    #[command(flatten)]
    token: Token,
}

#[cfg(feature = "imap")]
impl Imap {
    pub(crate) fn run(self) -> Result<Status> {
        use peks::{Bridge, BridgeOptions, Owner, Sender, WatchNotice};

        use crate::terminal::{say, warn};
        use crate::{args, input, route, status};

        let state = self.state.folder()?;
        let mut options = BridgeOptions::new(input::first_line(&self.password_file)?, &state);
        options.put.source = args::host_name();
        options.notify = Box::new(|notice| match notice {
            WatchNotice::Waiting(error) => warn(format_args!(
                "clients see the index as it is, and their changes wait: {error}"
            )),
            WatchNotice::Unreadable(error) => {
                warn(format_args!("{error}; clients may lack a mail"))
            }
            _ => say("The store is back."),
        });

        let place = self.at.place(Some(&self.token))?;
        let key = self.key.read()?;
        let public_key = key.public_key()?;
        let owner = Owner::with_options(&place, key, route::owner_options(&self.state))?;
        let sender = Sender::new(&place, public_key)?.with_state(&state)?;
        let bridge = Bridge::new(&owner, sender, self.listen, options)?;
        crate::incomplete::warn_if_empty(&owner)?;

        let stop = std::sync::Arc::default();
        status::stop_on_signal(&stop)?;
        say(format_args!("Listening on imap://{}, without TLS, for any name.", bridge.address()));
        bridge.serve(&stop)?;
        Ok(Status::Success)
    }
}

#[cfg(not(feature = "imap"))]
impl Imap {
    pub(crate) fn run(self) -> Result<Status> {
        Err(crate::account::built_without_imap())
    }
}
