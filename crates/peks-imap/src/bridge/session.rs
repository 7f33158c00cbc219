//! One client, from the greeting to the goodbye.

use std::net::TcpStream;
use std::sync::atomic::AtomicBool;

use imap_codec::imap_types::IntoStatic;
use imap_codec::imap_types::auth::AuthMechanism;
use imap_codec::imap_types::command::{Command, CommandBody};
use imap_codec::imap_types::core::Vec1;
use imap_codec::imap_types::response::{Capability, Code, Data, StatusKind};
use imap_codec::{CommandCodec, IdleDoneCodec};

use super::Server;
use super::client::{Client, Stop};
use super::selected::Selected;
use crate::convert::path_from;

/// After so many bad commands in a row, the other side is taken to be no mail client.
const MAX_MISTAKES: u32 = 20;

pub(super) struct Session<'a> {
    pub(super) server: &'a Server<'a>,
    pub(super) client: Client<'a>,
    pub(super) selected: Option<Selected>,
    mistakes: u32,
}

/// On success, what the tagged answer says.
pub(super) type Outcome = Result<Option<Code<'static>>, Stop>;

pub(super) fn run(server: &Server<'_>, socket: TcpStream, stop: &AtomicBool) {
    let Ok(client) = Client::new(socket, server.patience, stop) else { return };
    let mut session = Session { server, client, selected: None, mistakes: 0 };
    if let Err(Stop::Bye(Some(words))) = session.converse() {
        // It may be gone already.
        let _ = session.client.bye(words);
    }
    let _ = session.client.wire.flush();
    server.archive.settle();
}

fn capabilities() -> Vec1<Capability<'static>> {
    use Capability::{Auth, Idle, Imap4Rev1, LiteralPlus, Move, SaslIr, UidPlus, Unselect};
    Vec1::unvalidated(vec![
        Imap4Rev1,
        Auth(AuthMechanism::Plain),
        SaslIr,
        LiteralPlus,
        Idle,
        Move,
        UidPlus,
        Unselect,
    ])
}

impl Session<'_> {
    fn converse(&mut self) -> Result<(), Stop> {
        self.client.status(
            None,
            StatusKind::Ok,
            Some(Code::Capability(capabilities())),
            "peks is ready",
        )?;
        while self.mistakes < MAX_MISTAKES {
            self.client.next_message()?;
            let command =
                self.client.wire.decode(&CommandCodec::default()).map(IntoStatic::into_static);
            let Some(Command { tag, body }) = command else {
                let tag = self.client.tag();
                self.mistakes += 1;
                self.client.status(
                    tag,
                    StatusKind::Bad,
                    None,
                    "This is no command of IMAP4rev1, or it is malformed",
                )?;
                continue;
            };
            let is_logout = body == CommandBody::Logout;
            // While a client counts on the numbers of its messages, they must not shift.
            let keeps_numbers = matches!(
                body,
                CommandBody::Fetch { uid: false, .. }
                    | CommandBody::Store { uid: false, .. }
                    | CommandBody::Search { uid: false, .. }
            );
            let (kind, code, words) = match self.execute(body) {
                Ok(code) => (StatusKind::Ok, code, "Done".to_owned()),
                Err(Stop::No(code, why)) => (StatusKind::No, code, why),
                Err(Stop::Bad(why)) => (StatusKind::Bad, None, why),
                Err(bye) => return Err(bye),
            };
            self.mistakes = if kind == StatusKind::Bad { self.mistakes + 1 } else { 0 };
            self.tell_news(!keeps_numbers)?;
            self.client.status(Some(tag), kind, code, &words)?;
            if is_logout {
                return Ok(());
            }
        }
        Err(Stop::Bye(Some("Too many bad commands")))
    }

    fn execute(&mut self, command: CommandBody<'static>) -> Outcome {
        let archive = self.server.archive;
        let is_logged_in = self.client.login_deadline.is_none();
        match command {
            CommandBody::Capability => self.client.data(Data::Capability(capabilities()))?,
            CommandBody::Noop if !is_logged_in => {}
            CommandBody::Noop => archive.refresh(),
            CommandBody::Logout => {
                self.selected = None;
                archive.settle();
                self.client.bye("Goodbye")?;
            }
            CommandBody::StartTLS => {
                return Err(Stop::Bad("The bridge has no TLS; turn that off for it".into()));
            }
            CommandBody::Login { password, .. } if !is_logged_in => {
                return self.login(password.declassify().as_ref());
            }
            CommandBody::Authenticate { mechanism, initial_response } if !is_logged_in => {
                return self.authenticate(
                    &mechanism,
                    initial_response.as_ref().map(|first| &**first.declassify()),
                );
            }
            _ if !is_logged_in => return Err(Stop::Bad("Log in first".into())),
            command => return self.execute_logged_in(command),
        }
        Ok(None)
    }

    fn execute_logged_in(&mut self, command: CommandBody<'static>) -> Outcome {
        match command {
            CommandBody::Select { mailbox, .. } => self.select(path_from(&mailbox), false),
            CommandBody::Examine { mailbox, .. } => self.select(path_from(&mailbox), true),
            CommandBody::List { reference, mailbox_wildcard } => {
                self.list(&reference, &mailbox_wildcard, false)
            }
            CommandBody::Lsub { reference, mailbox_wildcard } => {
                self.list(&reference, &mailbox_wildcard, true)
            }
            // Every folder counts as subscribed.
            CommandBody::Subscribe { .. } | CommandBody::Unsubscribe { .. } => Ok(None),
            CommandBody::Status { mailbox, item_names } => self.status(mailbox, &item_names),
            CommandBody::Create { mailbox } => self.create(path_from(&mailbox)),
            CommandBody::Delete { mailbox } => self.delete(path_from(&mailbox)),
            CommandBody::Rename { from, to } => self.rename(&path_from(&from), &path_from(&to)),
            CommandBody::Append { mailbox, flags, date, message } => {
                self.append(&path_from(&mailbox), &flags, date, &message)
            }
            CommandBody::Idle => self.idle(),
            CommandBody::Check => self.check(),
            CommandBody::Close => self.close(),
            CommandBody::Unselect => self.unselect(),
            CommandBody::Expunge => self.expunge(None),
            CommandBody::ExpungeUid { sequence_set } => self.expunge(Some(&sequence_set)),
            CommandBody::Search { charset, criteria, uid } => {
                self.search(charset, criteria.as_ref(), uid)
            }
            CommandBody::Fetch { sequence_set, macro_or_item_names, uid, .. } => {
                self.fetch(&sequence_set, macro_or_item_names, uid)
            }
            CommandBody::Store { sequence_set, kind, response, flags, uid, .. } => {
                self.store(&sequence_set, kind, response, &flags, uid)
            }
            CommandBody::Copy { sequence_set, mailbox, uid } => {
                self.copy(&sequence_set, &path_from(&mailbox), uid, false)
            }
            CommandBody::Move { sequence_set, mailbox, uid } => {
                self.copy(&sequence_set, &path_from(&mailbox), uid, true)
            }
            other => Err(Stop::Bad(format!("{} is not offered here", other.name()))),
        }
    }

    fn idle(&mut self) -> Outcome {
        self.server.archive.settle();
        self.client.invite()?;
        loop {
            self.tell_news(true)?;
            if self.client.poll()? {
                let done = self.client.wire.decode(&IdleDoneCodec::default());
                return done.map(|_| None).ok_or(Stop::Bad("Only DONE ends IDLE".into()));
            }
        }
    }

    fn check(&mut self) -> Outcome {
        self.server.archive.settle();
        self.server.archive.refresh();
        Ok(None)
    }

    fn tell_news(&mut self, may_expunge: bool) -> Result<(), Stop> {
        let Some(selected) = &mut self.selected else { return Ok(()) };
        selected.tell_news(self.server.archive, &mut self.client, may_expunge)
    }
}
