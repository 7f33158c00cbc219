//! Logging a client in. Other users of this machine can connect too.

use std::thread;
use std::time::Duration;

use imap_codec::AuthenticateDataCodec;
use imap_codec::imap_types::auth::{AuthMechanism, AuthenticateData};
use imap_codec::imap_types::response::{Code, CodeOther, CommandContinuationRequest, Response};
use zeroize::Zeroizing;

use super::client::Stop;
use super::session::{Outcome, Session};

/// With the limit on clients, this holds guessing to some hundred passwords a second.
const DELAY: Duration = Duration::from_secs(1);

/// Only its hash is kept, and two of those compare in constant time.
#[derive(PartialEq)]
pub(super) struct Password(Zeroizing<blake3::Hash>);

impl Password {
    pub(super) fn new(password: &[u8]) -> Self {
        Self(Zeroizing::new(blake3::derive_key("lattice-peks 2 bridge password", password).into()))
    }
}

impl Session<'_> {
    pub(super) fn login(&mut self, password: &[u8]) -> Outcome {
        if Password::new(password) != self.server.password {
            thread::sleep(DELAY);
            let code = Code::Other(CodeOther::unvalidated(&b"AUTHENTICATIONFAILED"[..]));
            return Err(Stop::No(
                Some(code),
                "This is not the password in the bridge's password file".into(),
            ));
        }
        self.client.login_deadline = None;
        self.server.archive.refresh();
        Ok(None)
    }

    pub(super) fn authenticate(
        &mut self,
        mechanism: &AuthMechanism<'_>,
        first: Option<&[u8]>,
    ) -> Outcome {
        if *mechanism != AuthMechanism::Plain {
            return Err(Stop::no("Only PLAIN and LOGIN are known"));
        }
        let message = match first {
            Some(message) => Zeroizing::new(message.to_vec()),
            None => {
                let request = CommandContinuationRequest::base64(Vec::new());
                self.client.respond(&Response::CommandContinuationRequest(request))?;
                self.client.next_message()?;
                match self.client.wire.decode(&AuthenticateDataCodec::default()) {
                    Some(AuthenticateData::Continue(message)) => {
                        Zeroizing::new(message.declassify().to_vec())
                    }
                    _ => return Err(Stop::Bad("The login is cancelled".into())),
                }
            }
        };
        // Two names come first (RFC 4616).
        self.login(message.splitn(3, |&byte| byte == 0).nth(2).unwrap_or_default())
    }
}
