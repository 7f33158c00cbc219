//! The URL of an account, or of one of its folders.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use peks_text::folder;
use percent_encoding::percent_decode_str;

use super::Error;

/// `imaps://user@host[:port]/[FOLDER]`, or the same with `imap://`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Whether TLS begins at once, and not by STARTTLS.
    pub(super) is_tls: bool,
    pub(super) user: String,
    pub(super) host: String,
    pub(super) port: u16,
    folder: Option<String>,
}

impl Address {
    /// Its URL without the folder, the same however that was written.
    pub fn account(&self) -> String {
        let scheme = if self.is_tls { "imaps" } else { "imap" };
        format!("{scheme}://{}@{self}", self.user)
    }

    /// The path of its folder.
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    /// Whether the host is this machine by its very name, so that no DNS server has a say.
    pub(super) fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }
}

fn default_port(is_tls: bool) -> u16 {
    if is_tls { 993 } else { 143 }
}

impl FromStr for Address {
    type Err = Error;

    /// The error does not quote the URL, which may hold a password.
    fn from_str(url: &str) -> Result<Self, Error> {
        const FORM: &str = "write it as imaps://user@host/ or imaps://user@host:port/FOLDER";
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (scheme, rest) = url.split_once("://").ok_or(Error::Address(FORM))?;
        let is_tls = scheme.eq_ignore_ascii_case("imaps");
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        // A user's name is often an address, with an `@` of its own.
        let (user, place) = authority.rsplit_once('@').ok_or(Error::Address(FORM))?;
        if user.contains(':') {
            return Err(Error::Address(
                "others can see a password there; give it in a file, or by a command",
            ));
        }
        let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
            Some((host, port)) => (host, port.parse().or(Err(Error::Address(FORM)))?),
            None => (place, default_port(is_tls)),
        };
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        if user.is_empty() || host.is_empty() || !(is_tls || scheme.eq_ignore_ascii_case("imap")) {
            return Err(Error::Address(FORM));
        }
        let has_folder = !path.trim_matches('/').is_empty();
        let folder = has_folder.then(|| folder::path([folder::from_utf7(&decode(path))]));
        Ok(Self { is_tls, user: decode(user), host, port, folder })
    }
}

/// The host, with the port unless that is the usual one.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]", self.host)?
        } else {
            f.write_str(&self.host)?
        }
        if self.port == default_port(self.is_tls) { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_account_has_one_name() {
        for (url, account, folder) in [
            (
                "imaps://ann@example.org@Mail.Example.org",
                "imaps://ann@example.org@mail.example.org",
                None,
            ),
            (
                "IMAPS://ann%40example.org@mail.example.org:993/",
                "imaps://ann@example.org@mail.example.org",
                None,
            ),
            ("imap://ann@[::1]/inbox", "imap://ann@[::1]", Some("INBOX")),
            (
                "imaps://ann@[::1]:9/Clients/Sent%20Items/",
                "imaps://ann@[::1]:9",
                Some("Clients/Sent Items"),
            ),
            ("imaps://ann@h/Vertr&AOQ-ge", "imaps://ann@h", Some("Verträge")),
        ] {
            let address: Address = url.parse().unwrap();
            assert_eq!((&*address.account(), address.folder()), (account, folder));
        }
        for url in
            ["imaps://host/", "imaps://ann:hunter2@host/", "imaps://ann@host:x", "pop://ann@host"]
        {
            assert!(!url.parse::<Address>().unwrap_err().to_string().contains("hunter2"));
        }
    }
}
