//! Whole messages of IMAP, to and from a stream.

use std::io::{self, Read, Write};

use imap_codec::decode::Decoder;
use imap_codec::encode::{Encoded, Fragment};
use imap_codec::fragmentizer::{FragmentInfo, Fragmentizer, LiteralAnnouncement};

use crate::MAX_MAIL_LEN;

const BUFFER_LEN: usize = 64 << 10;
/// Room for the lines around a mail.
const MAX_MESSAGE_LEN: u32 = MAX_MAIL_LEN + (1 << 20);

pub(crate) struct Wire<S> {
    stream: S,
    incoming: Fragmentizer,
    buffer: Box<[u8]>,
    outgoing: Vec<u8>,
}

/// How far a message has come.
pub(crate) enum Progress {
    /// It is whole, and can be [decoded](Wire::decode) until the next is asked for.
    Whole,
    /// A line of it announces a literal.
    Literal(LiteralAnnouncement),
    /// More must be [received](Wire::receive).
    Starved,
}

impl<S: Read + Write> Wire<S> {
    pub(crate) fn new(stream: S) -> Self {
        let incoming = Fragmentizer::new(MAX_MESSAGE_LEN);
        Self { stream, incoming, buffer: vec![0; BUFFER_LEN].into(), outgoing: Vec::new() }
    }

    pub(crate) fn progress(&mut self) -> Progress {
        loop {
            match self.incoming.progress() {
                None => return Progress::Starved,
                Some(FragmentInfo::Line { announcement: None, .. }) => return Progress::Whole,
                Some(FragmentInfo::Line { announcement: Some(literal), .. }) => {
                    return Progress::Literal(literal);
                }
                Some(FragmentInfo::Literal { .. }) => {}
            }
        }
    }

    /// Sends all that waits, and then reads once. The end of the stream is an error.
    pub(crate) fn receive(&mut self) -> io::Result<()> {
        self.flush()?;
        match self.stream.read(&mut self.buffer) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            read => read.map(|len| self.incoming.enqueue_bytes(&self.buffer[..len])),
        }
    }

    pub(crate) fn decode<C: Decoder>(&self, codec: &C) -> Option<C::Message<'_>> {
        self.incoming.decode_message(codec).ok()
    }

    /// As much of the message as has come.
    pub(crate) fn message(&self) -> &[u8] {
        self.incoming.message_bytes()
    }

    pub(crate) fn incoming(&mut self) -> &mut Fragmentizer {
        &mut self.incoming
    }

    /// It goes out with those after it, at the latest before the next read.
    pub(crate) fn send(&mut self, mut message: Encoded) -> io::Result<()> {
        message.try_for_each(|fragment| self.send_fragment(fragment))
    }

    pub(crate) fn send_fragment(&mut self, fragment: Fragment) -> io::Result<()> {
        let (Fragment::Line { data } | Fragment::Literal { data, .. }) = fragment;
        if self.outgoing.len() + data.len() > BUFFER_LEN {
            self.flush()?;
            return self.stream.write_all(&data);
        }
        self.outgoing.extend_from_slice(&data);
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        let written = self.stream.write_all(&self.outgoing);
        // It may have held a password.
        self.outgoing.fill(0);
        self.outgoing.clear();
        written?;
        self.stream.flush()
    }
}

/// Whether a read or a write has passed its time limit. Systems differ in how they say so.
pub(crate) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
}
