//! Reading an IMAP account. Folders are only examined and mails only peeked at, so nothing there
//! changes, not even a flag.

mod address;
mod connection;
mod error;
mod login;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::thread;
use std::time::{Duration, Instant};

use imap_codec::IdleDoneCodec;
use imap_codec::encode::Encoder;
use imap_codec::imap_types::IntoStatic;
use imap_codec::imap_types::command::CommandBody;
use imap_codec::imap_types::extensions::idle::IdleDone;
use imap_codec::imap_types::fetch::{MessageDataItem, MessageDataItemName};
use imap_codec::imap_types::flag::{FlagFetch, FlagNameAttribute};
use imap_codec::imap_types::mailbox::Mailbox;
use imap_codec::imap_types::response::{Capability, Code, Data};
use imap_codec::imap_types::sequence::SequenceSet;
use imap_codec::imap_types::status::{StatusDataItem, StatusDataItemName};
use jiff::Timestamp;
use peks_text::{Flags, folder};
use rustls::ClientConfig;

pub use self::address::Address;
use self::connection::{Connection, Heard};
pub use self::error::Error;
pub use self::login::Credential;
use crate::{MAX_MAIL_LEN, convert};

/// How many mails one command asks for. Its line then stays under the 8 kB that all servers take.
const UIDS_A_FETCH: usize = 500;
/// How often a wait looks whether it should end.
const TICK: Duration = Duration::from_millis(250);

/// A connection on which a user has logged in.
pub struct Session {
    connection: Connection,
    /// The folder that is wanted, with those within it.
    wanted: Option<String>,
    capabilities: Vec<Capability<'static>>,
    /// The folder whose news ends a wait, and its stamp when it was last looked at.
    watched: Option<(RemoteFolder, Vec<i64>)>,
}

/// A folder that can hold mail.
#[derive(Clone, Debug)]
pub struct RemoteFolder {
    mailbox: Mailbox<'static>,
    /// Its path.
    pub path: String,
}

/// Takes a mail's UID, the time at which the server got it, and its bytes.
pub type MailTaker<'t, E> = &'t mut dyn FnMut(u32, Option<Timestamp>, &[u8]) -> Result<(), E>;

impl RemoteFolder {
    /// The server's name for it.
    pub fn name(&self) -> String {
        convert::name_of(&self.mailbox)
    }

    fn error(&self, why: impl Into<String>) -> Error {
        Error::Folder { path: self.path.clone(), why: why.into() }
    }

    fn refusal(&self) -> impl Fn(String) -> Error {
        |words| self.error(format!("the server says \"{words}\""))
    }
}

impl Session {
    /// Connects and logs in.
    pub fn open(
        address: &Address,
        tls: ClientConfig,
        credential: &Credential,
    ) -> Result<Self, Error> {
        let connection = Connection::open(address, tls)?;
        let wanted = address.folder().map(String::from);
        let mut session = Self { connection, wanted, capabilities: Vec::new(), watched: None };
        if !session.connection.is_logged_in {
            session.ask_capabilities()?;
            login::log_in(&mut session.connection, address, credential, &session.capabilities)?;
        }
        session.ask_capabilities()?;
        Ok(session)
    }

    /// The folders that are wanted.
    pub fn folders(&mut self) -> Result<Vec<RemoteFolder>, Error> {
        let mut folders = Vec::new();
        let mut is_garbled = false;
        let list = CommandBody::list("", "*").expect("the pattern is sound");
        let verdict = self.connection.run::<Error>(list, &mut |heard| {
            match heard {
                Heard::Data(Data::List { items, delimiter, mailbox })
                    if !items.iter().any(holds_no_mail) =>
                {
                    let name = convert::name_of(&mailbox);
                    let names = name.split(delimiter.map_or('/', |delimiter| delimiter.inner()));
                    folders.push(RemoteFolder {
                        path: folder::path(names.map(folder::from_utf7)),
                        mailbox: mailbox.into_static(),
                    });
                }
                Heard::Garbled(line) => is_garbled |= is_about(line, "LIST"),
                _ => {}
            }
            Ok(None)
        })?;
        verdict
            .map_err(|words| self.connection.refusal(format!("lists no folders: \"{words}\"")))?;
        if is_garbled {
            return Err(self.connection.refusal(
                "lists a folder in a form that is not IMAP's; rename the folders with odd names",
            ));
        }
        let Some(wanted) = &self.wanted else { return Ok(folders) };
        let paths: Vec<String> =
            folders.iter().take(20).map(|folder| folder.path.clone()).collect();
        let is_within = |path: &str| {
            path.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        folders.retain(|folder| is_within(&folder.path));
        if folders.is_empty() {
            return Err(self.connection.refusal(format!(
                "has no folder {wanted}; among those that it has are {}",
                paths.join(", ")
            )));
        }
        Ok(folders)
    }

    /// Numbers that differ once a folder's mail has changed. Without CONDSTORE, they miss most
    /// changes to flags.
    pub fn stamp(&mut self, folder: &RemoteFolder) -> Result<Vec<i64>, Error> {
        use StatusDataItemName::{HighestModSeq, Messages, UidNext, UidValidity, Unseen};
        let mut names = vec![UidValidity, UidNext, Messages, Unseen];
        names.extend(self.capabilities.contains(&Capability::CondStore).then_some(HighestModSeq));
        let status =
            CommandBody::Status { mailbox: folder.mailbox.clone(), item_names: names.into() };
        let mut stamp = Vec::new();
        let verdict = self.connection.run::<Error>(status, &mut |heard| {
            if let Heard::Data(Data::Status { items, .. }) = heard {
                stamp.extend(items.iter().map(|item| match *item {
                    StatusDataItem::UidValidity(number) | StatusDataItem::UidNext(number) => {
                        number.get().into()
                    }
                    StatusDataItem::Messages(count) | StatusDataItem::Unseen(count) => count.into(),
                    StatusDataItem::HighestModSeq(number) => number as i64,
                    _ => 0,
                }));
            }
            Ok(None)
        })?;
        verdict.map_err(folder.refusal())?;
        if folder.path == self.wanted.as_deref().unwrap_or(folder::INBOX) {
            self.watched = Some((folder.clone(), stamp.clone()));
        }
        Ok(stamp)
    }

    /// A folder's UIDVALIDITY, and the flags of each of its mails by its UID.
    pub fn list(&mut self, folder: &RemoteFolder) -> Result<(u32, BTreeMap<u32, Flags>), Error> {
        let (validity, count) = self.examine(folder)?;
        let mut mails = BTreeMap::new();
        // Some servers refuse `1:*` in an empty folder.
        if count == 0 {
            return Ok((validity, mails));
        }
        let mut is_garbled = false;
        let fetch = fetch((..).into(), vec![MessageDataItemName::Flags]);
        let verdict = self.connection.run::<Error>(fetch, &mut |heard| {
            match heard {
                Heard::Data(Data::Fetch { items, .. }) => {
                    mails.extend(uid_in(items.as_ref()).zip(flags_in(items.as_ref())))
                }
                Heard::Garbled(line) => is_garbled |= is_about(line, "FETCH"),
                _ => {}
            }
            Ok(None)
        })?;
        verdict.map_err(folder.refusal())?;
        if is_garbled {
            return Err(
                folder.error("the server lists a mail's flags in a form that is not IMAP's")
            );
        }
        Ok((validity, mails))
    }

    /// Fetches mails from the folder that was [listed](Self::list) last. One that has gone since is
    /// passed over. After every few hundred, it asks whether to go on with the rest.
    pub fn fetch<E: From<Error>>(
        &mut self,
        folder: &RemoteFolder,
        uids: &[u32],
        goes_on: &mut dyn FnMut() -> bool,
        take: MailTaker<'_, E>,
    ) -> Result<(), E> {
        let mut refusal = None;
        let mut unreadable = Vec::new();
        for (number, uids) in uids.chunks(UIDS_A_FETCH).enumerate() {
            if number > 0 && !goes_on() {
                break;
            }
            let mut missing: BTreeSet<u32> = uids.iter().copied().collect();
            let uids: Vec<NonZeroU32> = uids.iter().copied().map(convert::positive).collect();
            let whole = MessageDataItemName::BodyExt { section: None, partial: None, peek: true };
            let fetch = fetch(
                uids.try_into().expect("a chunk is not empty"),
                vec![MessageDataItemName::InternalDate, whole],
            );
            let mut is_garbled = false;
            let verdict = self.connection.run::<E>(fetch, &mut |heard| {
                match heard {
                    Heard::Data(Data::Fetch { items, .. }) => {
                        if let Some((uid, mail)) =
                            uid_in(items.as_ref()).zip(mail_in(items.as_ref()))
                            && missing.remove(&uid)
                        {
                            take(uid, time_in(items.as_ref()), &convert::without_returns(mail))?;
                        }
                    }
                    Heard::Garbled(line) => is_garbled |= is_about(line, "FETCH"),
                    _ => {}
                }
                Ok(None)
            })?;
            // One bad mail must not keep all after it from being fetched.
            refusal = refusal.or(verdict.err());
            unreadable.extend(missing.into_iter().filter(|_| is_garbled));
        }
        if let Some(uid) = unreadable.first() {
            let count = unreadable.len();
            let most = MAX_MAIL_LEN >> 20;
            let why = format!(
                "{count} of its mails, from UID {uid} on, are malformed or over {most} MiB; save them as files, and put those"
            );
            return Err(folder.error(why).into());
        }
        Ok(refusal.map_or(Ok(()), |words| Err(folder.refusal()(words)))?)
    }

    /// Waits until the inbox or the wanted folder has news, some time has passed, or it should stop.
    pub fn wait(&mut self, longest: Duration, should_stop: &dyn Fn() -> bool) -> Result<(), Error> {
        // A server may end a connection that has idled for half an hour.
        let end = Instant::now() + longest.min(Duration::from_mins(25));
        let goes_on = || Instant::now() < end && !should_stop();
        let watched =
            self.watched.clone().filter(|_| self.capabilities.contains(&Capability::Idle));
        if let Some((folder, stamp)) = watched {
            // What came before the folder was opened would not be announced.
            match self.examine(&folder).and_then(|_| self.stamp(&folder)) {
                Ok(now) if now != stamp => return Ok(()),
                Ok(_) if self.idle(&goes_on)? => return Ok(()),
                Ok(_) | Err(Error::Folder { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        while goes_on() {
            thread::sleep(TICK.min(longest));
        }
        Ok(())
    }

    /// Returns whether the server has let it idle.
    fn idle(&mut self, goes_on: &dyn Fn() -> bool) -> Result<bool, Error> {
        self.connection.start(CommandBody::Idle)?;
        let mut is_idling = false;
        let mut has_news = false;
        while !is_idling || (!has_news && goes_on()) {
            match self.connection.listen(TICK)? {
                Some([b'+', ..]) => is_idling = true,
                // Servers say `* OK` to keep the connection open.
                Some(line @ [b'*', ..]) => has_news |= !is_about(line, "OK"),
                Some(_) => return Ok(false),
                None if is_idling || goes_on() => {}
                None => break,
            }
        }
        self.connection.send(IdleDoneCodec::default().encode(&IdleDone))?;
        Ok(self.connection.finish::<Error>(&mut Vec::new(), &mut |_| Ok(None))?.is_ok())
    }

    /// Logs out.
    pub fn close(mut self) {
        // The server's goodbye counts as an error, and nothing depends on it.
        let _ = self.connection.run::<Error>(CommandBody::Logout, &mut |_| Ok(None));
    }

    /// Opens a folder for reading, and gives its UIDVALIDITY and how many mails it has.
    fn examine(&mut self, folder: &RemoteFolder) -> Result<(u32, u32), Error> {
        let mut validity = None;
        let mut count = None;
        let examine =
            CommandBody::Examine { mailbox: folder.mailbox.clone(), parameters: Vec::new() };
        let verdict = self.connection.run::<Error>(examine, &mut |heard| {
            match heard {
                Heard::Code(Code::UidValidity(number)) => validity = Some(number.get()),
                Heard::Data(Data::Exists(number)) => count = Some(number),
                _ => {}
            }
            Ok(None)
        })?;
        verdict.map_err(folder.refusal())?;
        validity
            .zip(count)
            .ok_or_else(|| folder.error("the server gives no UIDVALIDITY or no count for it"))
    }

    fn ask_capabilities(&mut self) -> Result<(), Error> {
        // A server that will not say is taken to have none.
        let _ = self.connection.run::<Error>(CommandBody::Capability, &mut |heard| {
            if let Heard::Data(Data::Capability(all)) = heard {
                self.capabilities = all.into_static().into_inner();
            }
            Ok(None)
        })?;
        Ok(())
    }
}

fn fetch(uids: SequenceSet, mut items: Vec<MessageDataItemName<'static>>) -> CommandBody<'static> {
    items.insert(0, MessageDataItemName::Uid);
    CommandBody::Fetch {
        sequence_set: uids,
        macro_or_item_names: items.into(),
        uid: true,
        modifiers: Vec::new(),
    }
}

fn holds_no_mail(attribute: &FlagNameAttribute<'_>) -> bool {
    *attribute == FlagNameAttribute::Noselect
        || attribute.to_string().eq_ignore_ascii_case("\\NonExistent")
}

/// Whether an untagged line is of some kind. Its name may come after a number.
fn is_about(line: &[u8], kind: &str) -> bool {
    line.split(u8::is_ascii_whitespace)
        .take(3)
        .any(|word| word.eq_ignore_ascii_case(kind.as_bytes()))
}

fn uid_in(items: &[MessageDataItem<'_>]) -> Option<u32> {
    items
        .iter()
        .find_map(|item| if let MessageDataItem::Uid(uid) = item { Some(uid.get()) } else { None })
}

fn flags_in(items: &[MessageDataItem<'_>]) -> Option<Flags> {
    let ours = |flag: &FlagFetch<'_>| {
        if let FlagFetch::Flag(flag) = flag { convert::flag_from(flag) } else { None }
    };
    items.iter().find_map(|item| match item {
        MessageDataItem::Flags(flags) => Some(flags.iter().filter_map(ours).collect()),
        _ => None,
    })
}

fn time_in(items: &[MessageDataItem<'_>]) -> Option<Timestamp> {
    items.iter().find_map(|item| {
        if let MessageDataItem::InternalDate(time) = item { convert::time_from(time) } else { None }
    })
}

fn mail_in<'a>(items: &'a [MessageDataItem<'_>]) -> Option<&'a [u8]> {
    items.iter().find_map(|item| match item {
        MessageDataItem::BodyExt { data, .. } => data.0.as_ref().map(AsRef::as_ref),
        _ => None,
    })
}
