//! Logging in, with a password or a token.

use std::fmt;

use imap_codec::AuthenticateDataCodec;
use imap_codec::encode::Encoder;
use imap_codec::imap_types::auth::{AuthMechanism, AuthenticateData};
use imap_codec::imap_types::command::CommandBody;
use imap_codec::imap_types::response::Capability;
use zeroize::Zeroizing;

use super::connection::{Connection, Heard, Verdict};
use super::{Address, Error};

/// What proves who a user is.
#[derive(Clone)]
#[non_exhaustive]
pub enum Credential {
    /// A password.
    Password(Zeroizing<String>),
    /// An access token of OAuth 2, as Gmail and Outlook take.
    OAuth(Zeroizing<String>),
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

pub(super) fn log_in(
    connection: &mut Connection,
    address: &Address,
    credential: &Credential,
    capabilities: &[Capability<'_>],
) -> Result<(), Error> {
    let offers = |mechanism| capabilities.contains(&Capability::Auth(mechanism));
    let user = &address.user;
    let verdict = match credential {
        Credential::Password(password) if offers(AuthMechanism::Plain) => {
            authenticate(connection, AuthMechanism::Plain, &["\0", user, "\0", password], "")?
        }
        Credential::Password(password) => {
            let login = CommandBody::login(&**user, &***password);
            let login = login
                .or(Err(Error::Credential("the password or the name has a NUL in it".into())))?;
            connection.run::<Error>(login, &mut |_| Ok(None))?
        }
        Credential::OAuth(token) if offers(AuthMechanism::XOAuth2) => {
            let message = ["user=", user, "\x01auth=Bearer ", token, "\x01\x01"];
            authenticate(connection, AuthMechanism::XOAuth2, &message, "")?
        }
        Credential::OAuth(token) if offers(AuthMechanism::OAuthBearer) => {
            // RFC 7628, section 3.1.
            let user = user.replace('=', "=3D").replace(',', "=2C");
            let message = ["n,a=", &user, ",\x01auth=Bearer ", token, "\x01\x01"];
            authenticate(connection, AuthMechanism::OAuthBearer, &message, "\x01")?
        }
        Credential::OAuth(_) => {
            return Err(connection.refusal("takes no OAuth token; give a password"));
        }
    };
    verdict.map_err(|words| {
        connection.refusal(format!("has refused the login of {user} (\"{words}\"); check the name, and the password or token"))
    })
}

/// A server that refuses a token first says why, and waits for an acknowledgement.
fn authenticate(
    connection: &mut Connection,
    mechanism: AuthMechanism<'_>,
    message: &[&str],
    acknowledgement: &str,
) -> Result<Verdict, Error> {
    let message = Zeroizing::new(message.concat());
    let mut replies = [&**message, acknowledgement].into_iter();
    connection.run(CommandBody::authenticate(mechanism), &mut |heard| {
        let Heard::Continuation = heard else { return Ok(None) };
        let reply = replies.next().map_or(AuthenticateData::Cancel, |reply| {
            AuthenticateData::r#continue(reply.as_bytes())
        });
        Ok(Some(AuthenticateDataCodec::default().encode(&reply)))
    })
}
