//! A mail on standard input, as a mail server delivers it.
//!
//! The server returns the mail to its writer for good on any status but 75. No failure is the
//! mail's fault, since any bytes can be stored, so each is one that an operator can mend meanwhile.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use peks::Format;

/// A mail server writes at once. A log may be silent for hours, and its error must not wait.
const PATIENCE: Duration = Duration::from_secs(2);

/// Standard input, which remembers whether it began as a mail does.
pub(crate) struct Stdin;

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The answer must be taken before the first bytes are consumed.
        began_as_mail();
        io::stdin().read(buffer)
    }
}

/// Whether standard input is a mail, also if it has not been read yet.
pub(crate) fn is_mail() -> bool {
    if io::stdin().is_terminal() {
        return false;
    }
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || sender.send(began_as_mail()));
    answer.recv_timeout(PATIENCE).unwrap_or(false)
}

fn began_as_mail() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        // Postfix and others put an mbox's envelope line first.
        let is_mail =
            |head| matches!(peks_text::detect("-", head, None).format, Format::Mail | Format::Mbox);
        io::stdin().lock().fill_buf().is_ok_and(is_mail)
    })
}
