//! Putting mail straight from an IMAP server, which it only ever reads.
//!
//! The register knows which mail each UID stands for, so only new ones are fetched. But a mail is
//! stored by its content, so after a change of UIDVALIDITY all is fetched and nothing stored twice.

mod pull;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use backon::BackoffBuilder;
use peks_imap::source::{Address, Credential, Session};
use peks_text::Format;

use self::pull::Run;
use super::item::Input;
use super::split::Splitter;
use super::upload::Uploader;
use super::{Event, PutOptions, Report, Sender};
use crate::{Error, ServerOptions, WatchNotice, retry};

/// How often a follower lists the flags in folders that seem unchanged. A server without CONDSTORE
/// shows no other sign of most changes to them.
const THOROUGH_INTERVAL: Duration = Duration::from_mins(15);

/// An account on an IMAP server, or one folder of it with those within.
#[derive(Clone)]
pub struct ImapSource {
    address: Address,
    trust: ServerOptions,
    credential: Arc<dyn Fn() -> Result<Credential, Error> + Send + Sync>,
}

impl ImapSource {
    /// The source at `imaps://user@host[:port]/[FOLDER]`. With `imap://` it takes STARTTLS, unless
    /// the host is this machine. The credential is asked for at each login, since tokens expire.
    pub fn new(
        url: &str,
        credential: impl Fn() -> Result<Credential, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Ok(Self {
            address: url.parse()?,
            trust: ServerOptions::default(),
            credential: Arc::new(credential),
        })
    }

    /// Trusts the pin or the authorities that these options [name](ServerOptions::trusting).
    #[must_use]
    pub fn trusting(self, trust: ServerOptions) -> Self {
        Self { trust, ..self }
    }

    fn connect(&self) -> Result<Session, Error> {
        let credential = (self.credential)()?;
        Ok(Session::open(&self.address, self.trust.tls_for_mail()?, &credential)?)
    }
}

impl Sender {
    /// Stores what is new at an IMAP server, and the folders and flags of all its mail.
    ///
    /// If the connection breaks, what has come is stored, and running it again fetches the rest.
    pub fn put_imap(
        &self,
        source: &ImapSource,
        options: &PutOptions,
        mut progress: impl FnMut(Event<'_>),
    ) -> Result<Report, Error> {
        let mut session = source.connect()?;
        let mut run = Run::new(self, &source.address, options, &|| false);
        run.pull(&mut session, &mut progress)?;
        session.close();
        Ok(run.report)
    }

    /// Like [`put_imap`](Self::put_imap), again and again until `stop` is set.
    ///
    /// It hears of new mail in the inbox, or in the source's folder, at once. It looks at the other
    /// folders at each `interval`. It outwaits every [temporary](Error::is_temporary) failure.
    pub fn follow_imap(
        &self,
        source: &ImapSource,
        options: &PutOptions,
        interval: Duration,
        stop: &AtomicBool,
        mut progress: impl FnMut(Event<'_>),
        mut notify: impl FnMut(WatchNotice<'_>),
    ) -> Result<Report, Error> {
        let is_stopping = || stop.load(Ordering::Relaxed);
        let mut run = Run::new(self, &source.address, options, &is_stopping);
        let mut has_connected = false;
        let mut delays = None;
        while !is_stopping() {
            let mut follow = || -> Result<(), Error> {
                let mut session = source.connect()?;
                // The store may have been restored during an outage.
                run.stamps.clear();
                let mut thorough = Instant::now();
                while !is_stopping() {
                    run.pull(&mut session, &mut progress)?;
                    if delays.take().is_some() || !has_connected {
                        has_connected = true;
                        notify(WatchNotice::Connected);
                    }
                    session.wait(interval, &is_stopping)?;
                    if thorough.elapsed() >= THOROUGH_INTERVAL {
                        thorough = Instant::now();
                        run.stamps.clear();
                    }
                }
                session.close();
                Ok(())
            };
            match follow() {
                Err(error) if error.is_temporary() => {
                    if delays.is_none() {
                        notify(WatchNotice::Waiting(&error));
                    }
                    let delays = delays.get_or_insert_with(|| retry::backoff().build());
                    thread::sleep(delays.next().unwrap_or_default());
                }
                outcome => outcome?,
            }
        }
        Ok(run.report)
    }

    /// Stores a mail that a client has given to the bridge.
    pub(crate) fn put_mail(
        &self,
        input: &Input,
        options: &PutOptions,
        mail: &[u8],
    ) -> Result<Report, Error> {
        let mut progress = |_: Event<'_>| {};
        let mut uploader = Uploader::new(self, false, None, &mut progress);
        let options = as_mail(options);
        Splitter::new(&mut uploader, &options).stream(input.clone(), mail)?;
        uploader.finish()
    }
}

fn as_mail(options: &PutOptions) -> PutOptions {
    PutOptions { format: Some(Format::Mail), ..options.clone() }
}
