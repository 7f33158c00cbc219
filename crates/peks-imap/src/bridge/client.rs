//! One client's connection: its messages within limits of size and time, and answers to them.

use std::io;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use imap_codec::ResponseCodec;
use imap_codec::encode::Encoder;
use imap_codec::imap_types::IntoStatic;
use imap_codec::imap_types::core::{LiteralMode, Tag, Text};
use imap_codec::imap_types::response::{
    Bye, Code, CommandContinuationRequest, Data, Response, Status, StatusBody, StatusKind, Tagged,
};

use super::{Failure, TICK};
use crate::MAX_MAIL_LEN;
use crate::wire::{Progress, Wire, is_timeout};

/// The most bytes in a command, apart from the mail of an APPEND.
const MAX_COMMAND_LEN: usize = 1 << 20;
const MAX_LOGIN_LEN: usize = 8 << 10;
/// RFC 3501 asks for at least half an hour.
const AUTOLOGOUT: Duration = Duration::from_mins(35);

pub(super) struct Client<'a> {
    pub(super) wire: Wire<TcpStream>,
    stop: &'a AtomicBool,
    patience: Duration,
    /// Present until it has logged in.
    pub(super) login_deadline: Option<Instant>,
    /// When the last message ended, and when the one under way began.
    heard: Instant,
    begun: Option<Instant>,
    /// How many bytes of that are a mail.
    mail_len: usize,
}

/// Why a command has not succeeded.
pub(super) enum Stop {
    /// It cannot be done.
    No(Option<Code<'static>>, String),
    /// It makes no sense.
    Bad(String),
    /// The connection is to end, with these words if it can still take any.
    Bye(Option<&'static str>),
}

impl Stop {
    pub(super) fn no(why: &str) -> Self {
        Self::No(None, why.into())
    }
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Bye(None)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::No(None, failure.to_string())
    }
}

impl<'a> Client<'a> {
    pub(super) fn new(
        socket: TcpStream,
        patience: Duration,
        stop: &'a AtomicBool,
    ) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TICK))?;
        socket.set_write_timeout(Some(patience))?;
        let now = Instant::now();
        let login_deadline = Some(now + patience);
        Ok(Self {
            wire: Wire::new(socket),
            stop,
            patience,
            login_deadline,
            heard: now,
            begun: None,
            mail_len: 0,
        })
    }

    /// Waits for a whole message.
    pub(super) fn next_message(&mut self) -> Result<(), Stop> {
        while !self.poll()? {}
        Ok(())
    }

    /// Waits a moment for a whole message, and says whether one has come.
    pub(super) fn poll(&mut self) -> Result<bool, Stop> {
        loop {
            let progress = self.wire.progress();
            self.check_limits()?;
            match progress {
                Progress::Whole => {
                    self.end_message();
                    return Ok(true);
                }
                Progress::Literal(literal) => self.expect_literal(literal.length, literal.mode)?,
                Progress::Starved => match self.wire.receive() {
                    Err(error) if is_timeout(&error) => return Ok(false),
                    received => received?,
                },
            }
        }
    }

    fn check_limits(&mut self) -> Result<(), Stop> {
        let len = self.wire.message().len();
        let now = Instant::now();
        let why = if self.stop.load(Ordering::Relaxed) {
            "The bridge is stopping"
        } else if len > self.max_command_len() + self.mail_len {
            "This command is too long"
        } else if self.login_deadline.is_some_and(|deadline| now > deadline) {
            "No login has come in time"
        } else if len > 0 && now > *self.begun.get_or_insert(now) + self.patience {
            "The rest of this command has not come in time, and nothing of it was done"
        } else if now > self.heard + AUTOLOGOUT {
            "Autologout"
        } else {
            return Ok(());
        };
        Err(Stop::Bye(Some(why)))
    }

    fn max_command_len(&self) -> usize {
        if self.login_deadline.is_some() { MAX_LOGIN_LEN } else { MAX_COMMAND_LEN }
    }

    fn expect_literal(&mut self, len: u32, mode: LiteralMode) -> Result<(), Stop> {
        let name = self.wire.message().split(|&byte| byte == b' ').nth(1).unwrap_or_default();
        let may_be_mail = self.login_deadline.is_none() && name.eq_ignore_ascii_case(b"APPEND");
        let most = if may_be_mail { MAX_MAIL_LEN as usize } else { self.max_command_len() };
        if may_be_mail && len as usize <= most {
            self.mail_len = self.mail_len.max(len as usize);
        }
        match (mode, len as usize <= most) {
            (LiteralMode::Sync, true) => self.invite(),
            (LiteralMode::NonSync, true) => Ok(()),
            // Its bytes are on their way, and nothing could tell them from commands.
            (LiteralMode::NonSync, false) => Err(Stop::Bye(Some("This literal is too long"))),
            (LiteralMode::Sync, false) => {
                let tag = self.tag();
                self.wire.incoming().skip_message();
                self.end_message();
                Ok(self.status(
                    tag,
                    StatusKind::No,
                    Some(Code::TooBig),
                    &format!("The limit is {most} bytes"),
                )?)
            }
        }
    }

    fn end_message(&mut self) {
        self.heard = Instant::now();
        self.begun = None;
        self.mail_len = 0;
    }

    /// The tag of a message that does not decode.
    pub(super) fn tag(&mut self) -> Option<Tag<'static>> {
        self.wire.incoming().decode_tag().map(IntoStatic::into_static)
    }

    /// Asks it to go on.
    pub(super) fn invite(&mut self) -> Result<(), Stop> {
        let request = CommandContinuationRequest::basic(None, "Go on").expect("the text is sound");
        Ok(self.respond(&Response::CommandContinuationRequest(request))?)
    }

    pub(super) fn data(&mut self, data: Data<'_>) -> io::Result<()> {
        self.respond(&Response::Data(data))
    }

    /// An untagged OK.
    pub(super) fn code(&mut self, code: Code<'_>) -> io::Result<()> {
        self.status(None, StatusKind::Ok, Some(code), "Ok")
    }

    pub(super) fn status(
        &mut self,
        tag: Option<Tag<'_>>,
        kind: StatusKind,
        code: Option<Code<'_>>,
        words: &str,
    ) -> io::Result<()> {
        let body = StatusBody { kind, code, text: text(words) };
        self.respond(&Response::Status(match tag {
            Some(tag) => Status::Tagged(Tagged { tag, body }),
            None => Status::Untagged(body),
        }))
    }

    pub(super) fn bye(&mut self, words: &str) -> io::Result<()> {
        self.respond(&Response::Status(Status::Bye(Bye { code: None, text: text(words) })))
    }

    pub(super) fn respond(&mut self, response: &Response<'_>) -> io::Result<()> {
        self.wire.send(ResponseCodec::default().encode(response))
    }
}

/// Words may quote a sender. They must neither end the line nor pass for a code.
fn text(words: &str) -> Text<'static> {
    let harmless = words.replace(|c| !matches!(c, ' '..='~') || c == '[', "?");
    harmless.try_into().unwrap_or_else(|_| Text::unvalidated("Failed"))
}
