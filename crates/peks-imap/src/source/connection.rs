//! Reaching a server, and one command after another there.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use imap_codec::encode::{Encoded, Encoder, Fragment};
use imap_codec::imap_types::command::{Command, CommandBody};
use imap_codec::imap_types::response::{
    Code, Data, GreetingKind, Response, Status, StatusBody, StatusKind,
};
use imap_codec::{CommandCodec, GreetingCodec, ResponseCodec};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use super::{Address, Error};
use crate::wire::{Progress, Wire, is_timeout};

/// How long a server may be silent while it owes an answer.
const PATIENCE: Duration = Duration::from_mins(2);
const CONNECT_PATIENCE: Duration = Duration::from_secs(20);

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

pub(super) struct Connection {
    wire: Wire<Box<dyn Stream>>,
    /// The same socket, for its time limits.
    socket: TcpStream,
    server: String,
    commands: u64,
    pub(super) is_logged_in: bool,
}

/// What a server says before it ends its answer to a command.
pub(super) enum Heard<'a> {
    Data(Data<'a>),
    Code(Code<'a>),
    /// A line that does not decode, or a mail over the limit.
    Garbled(&'a [u8]),
    /// It waits for the client.
    Continuation,
}

/// Takes what is heard. To a continuation it gives the client's reply.
pub(super) type Listener<'l, E> = &'l mut dyn FnMut(Heard<'_>) -> Result<Option<Encoded>, E>;

/// The end of an answer: success, or the server's words for a failure.
pub(super) type Verdict = Result<(), String>;

impl Connection {
    pub(super) fn open(address: &Address, tls: ClientConfig) -> Result<Self, Error> {
        let server = address.to_string();
        let away = |error| Error::of_io(&server, error);
        let socket = connect(address).map_err(away)?;
        let plain = socket.try_clone().map_err(away)?;
        let wire = Wire::new(Box::new(plain) as Box<dyn Stream>);
        let mut connection = Self { wire, socket, server, commands: 0, is_logged_in: false };
        if address.is_tls {
            connection.begin_tls(address, tls)?;
            connection.read_greeting()?;
            return Ok(connection);
        }
        connection.read_greeting()?;
        if !address.is_loopback() {
            // Whoever is in between could claim that no login is needed, to keep TLS from starting.
            connection.is_logged_in = false;
            if connection.run::<Error>(CommandBody::StartTLS, &mut |_| Ok(None))?.is_err() {
                return Err(connection.refusal("offers no TLS on this port; write imaps://"));
            }
            connection.begin_tls(address, tls)?;
        }
        Ok(connection)
    }

    /// What has come in plaintext and is still unread is dropped with the old wire.
    fn begin_tls(&mut self, address: &Address, tls: ClientConfig) -> Result<(), Error> {
        let name = ServerName::try_from(address.host.clone());
        let name = name.or(Err(Error::Address("its host is no name or address")))?;
        let client =
            ClientConnection::new(Arc::new(tls), name).map_err(|error| self.refusal(error))?;
        let socket = self.socket.try_clone().map_err(|error| Error::of_io(&self.server, error))?;
        self.wire = Wire::new(Box::new(StreamOwned::new(client, socket)));
        Ok(())
    }

    fn read_greeting(&mut self) -> Result<(), Error> {
        self.next_message().map_err(|error| Error::of_io(&self.server, error))?;
        match self.wire.decode(&GreetingCodec::default()) {
            None => Err(self.refusal("does not speak IMAP; check the port")),
            Some(greeting) if greeting.kind == GreetingKind::Bye => {
                Err(self.away(greeting.text.as_ref()))
            }
            Some(greeting) => {
                self.is_logged_in = greeting.kind == GreetingKind::PreAuth;
                Ok(())
            }
        }
    }

    /// Sends a command, and gives `listener` all that comes until its answer ends.
    pub(super) fn run<E: From<Error>>(
        &mut self,
        body: CommandBody<'_>,
        listener: Listener<'_, E>,
    ) -> Result<Verdict, E> {
        let mut unsent = self.start(body)?;
        self.finish(&mut unsent, listener)
    }

    /// Sends a command up to its first literal, for which the server must ask. Returns the rest.
    pub(super) fn start(&mut self, body: CommandBody<'_>) -> Result<Vec<Fragment>, Error> {
        self.commands += 1;
        let command = Command::new(format!("p{}", self.commands), body).expect("the tag is sound");
        let mut unsent: Vec<Fragment> = CommandCodec::default().encode(&command).collect();
        unsent.reverse();
        self.send_next(&mut unsent, 1)?;
        Ok(unsent)
    }

    pub(super) fn finish<E: From<Error>>(
        &mut self,
        unsent: &mut Vec<Fragment>,
        listener: Listener<'_, E>,
    ) -> Result<Verdict, E> {
        loop {
            self.next_message().map_err(|error| Error::of_io(&self.server, error))?;
            let heard = match self.wire.decode(&ResponseCodec::default()) {
                Some(Response::Status(Status::Tagged(end))) => return Ok(self.verdict(end.body)?),
                Some(Response::Status(Status::Bye(bye))) => {
                    return Err(self.away(bye.text.as_ref()).into());
                }
                Some(Response::Status(Status::Untagged(status))) => status.code.map(Heard::Code),
                Some(Response::Data(data)) => Some(Heard::Data(data)),
                Some(Response::CommandContinuationRequest(_)) if unsent.is_empty() => {
                    Some(Heard::Continuation)
                }
                Some(Response::CommandContinuationRequest(_)) => {
                    // The literal, and the line after it.
                    self.send_next(unsent, 2)?;
                    continue;
                }
                None if self.wire.message().starts_with(b"* ") => {
                    Some(Heard::Garbled(self.wire.message()))
                }
                // Its text may be in UTF-8, which the protocol does not allow.
                None => return Ok(lenient_verdict(self.wire.message())),
            };
            if let Some(reply) = heard.map(&mut *listener).transpose()?.flatten() {
                self.send(reply)?;
            }
        }
    }

    pub(super) fn send(&mut self, message: Encoded) -> Result<(), Error> {
        self.wire.send(message).map_err(|error| Error::of_io(&self.server, error))
    }

    /// Waits so long for the server to say anything, and gives that.
    pub(super) fn listen(&mut self, patience: Duration) -> Result<Option<&[u8]>, Error> {
        let heard = self.socket.set_read_timeout(Some(patience)).and_then(|()| self.next_message());
        let restored = self.socket.set_read_timeout(Some(PATIENCE));
        match restored.and(heard) {
            Ok(()) => Ok(Some(self.wire.message())),
            Err(error) if is_timeout(&error) => Ok(None),
            Err(error) => Err(Error::of_io(&self.server, error)),
        }
    }

    pub(super) fn refusal(&self, why: impl ToString) -> Error {
        Error::Refused { server: self.server.clone(), why: why.to_string() }
    }

    fn away(&self, words: &str) -> Error {
        Error::Away { server: self.server.clone(), why: format!("it says \"{words}\"") }
    }

    fn verdict(&self, end: StatusBody<'_>) -> Result<Verdict, Error> {
        let words = end.text.as_ref();
        match (end.kind, end.code) {
            (StatusKind::Ok, _) => Ok(Ok(())),
            (_, Some(Code::Other(code))) if code.inner().eq_ignore_ascii_case(b"UNAVAILABLE") => {
                Err(self.away(words))
            }
            _ => Ok(Err(words.into())),
        }
    }

    fn send_next(&mut self, unsent: &mut Vec<Fragment>, count: usize) -> Result<(), Error> {
        let mut next = std::iter::from_fn(|| unsent.pop()).take(count);
        let sent = next.try_for_each(|fragment| self.wire.send_fragment(fragment));
        sent.map_err(|error| Error::of_io(&self.server, error))
    }

    fn next_message(&mut self) -> io::Result<()> {
        loop {
            match self.wire.progress() {
                Progress::Whole => return Ok(()),
                Progress::Literal(_) => {}
                Progress::Starved => self.wire.receive()?,
            }
        }
    }
}

fn connect(address: &Address) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    let found = (&*address.host, address.port).to_socket_addrs()?;
    // No password may leave this machine without TLS, whatever `localhost` resolves to.
    for candidate in
        found.filter(|candidate| !address.is_loopback() || candidate.ip().is_loopback())
    {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&candidate, CONNECT_PATIENCE));
    }
    let socket = outcome?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    Ok(socket)
}

fn lenient_verdict(line: &[u8]) -> Verdict {
    let line = String::from_utf8_lossy(&line[..line.len().min(500)]);
    match line.trim_end().splitn(3, ' ').collect::<Vec<_>>()[..] {
        [_, kind, ..] if kind.eq_ignore_ascii_case("OK") => Ok(()),
        [.., words] => Err(words.into()),
        [] => Err(String::new()),
    }
}
