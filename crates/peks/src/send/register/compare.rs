//! Finding what is new in a put's looks: which mails have come, moved, vanished or been flagged.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use peks_seal::ContentId;
use peks_seal::filing::{Account, SourceId, Standing};
use peks_text::Placement;

use super::looks::Look;
use super::{Changes, Content, Kind, Known, Looks, Mails, Site, Uids};
use crate::send::seal::next_counter;

/// The mails that one put has found in a new place, and those that it has missed in an old one.
#[derive(Default)]
struct Traffic {
    come: HashSet<(Kind, ContentId)>,
    gone: HashSet<(SourceId, ContentId)>,
}

impl Content {
    pub(super) fn has_other_uids(&self, look: &Look) -> bool {
        let known = self.locations.get(&look.site.id).map(|known| &known.uids);
        look.uids.is_some() && look.uids.as_ref() != known
    }

    /// Returns the changes, and how many mails that were known have other folders or flags now.
    pub(super) fn take_in(&mut self, looks: Looks) -> (Changes, u64) {
        let now = next_counter(self.notes.counter);
        let mut changes = Changes::default();
        let mut traffic = Traffic::default();
        let known_before: HashSet<ContentId> =
            self.locations.values().flat_map(|known| known.mails.keys().copied()).collect();

        for (id, known) in &mut self.locations {
            let is_removed = looks.whole_accounts.contains(&known.site.account)
                && !looks.locations.contains_key(id);
            if is_removed && known.exists {
                known.exists = false;
                known.uids = Uids::default();
                let gone = known.mark_gone(&HashMap::new(), &mut traffic);
                changes.mails.entry(*id).or_default().extend(gone);
            }
        }
        for (id, look) in looks.locations {
            let known = self.locations.entry(id).or_insert_with(|| {
                changes.new.insert(id);
                Known::new(look.site.clone())
            });
            if let Some(changed) = known.take_in(look, now, changes.new.contains(&id), &mut traffic)
            {
                changes.mails.insert(id, changed);
            }
        }
        self.drop_moved(&traffic, &mut changes);
        self.list_accounts(&looks.whole_accounts, now, &mut changes);

        let changed: HashSet<_> =
            changes.mails.values().flatten().filter(|id| known_before.contains(id)).collect();
        let has_only_vanished = |id: &ContentId| {
            let mut entries = self.locations.values().filter_map(|known| known.mails.get(id));
            entries.all(|(standing, _)| *standing == Standing::Gone)
        };
        let refiled = changed.into_iter().filter(|id| !has_only_vanished(id)).count();
        (changes, refiled as u64)
    }

    /// Forgets the old places of the mails that have moved. Those that have vanished keep theirs.
    fn drop_moved(&mut self, traffic: &Traffic, changes: &mut Changes) {
        if traffic.come.is_empty() && traffic.gone.is_empty() {
            return;
        }
        let mut here = HashSet::new();
        for known in self.locations.values_mut() {
            // Its directory may have been renamed. Or its disk is unplugged, so only the mails that
            // have just turned up elsewhere leave it.
            known.exists &= known.site.path.as_ref().is_none_or(|path| path.to_path().exists());
            here.extend(known.here().filter(|_| known.exists).map(|id| (known.site.account, id)));
        }
        for (&id, Known { site, exists, mails, .. }) in &mut self.locations {
            let has_moved = |mail: &ContentId, (standing, _): &mut (Standing, _)| {
                let has_just_gone = !*exists || traffic.gone.contains(&(id, *mail));
                (*standing == Standing::Gone && here.contains(&(site.account, *mail)))
                    || (has_just_gone && traffic.come.contains(&(site.kind, *mail)))
            };
            for (mail, _) in mails.extract_if(has_moved) {
                changes.mails.entry(id).or_default().insert(mail);
            }
        }
    }

    /// Brings up to date the lists of the accounts that have ever been seen whole.
    fn list_accounts(&mut self, whole: &BTreeSet<SourceId>, now: u64, changes: &mut Changes) {
        let mut lists = BTreeMap::<SourceId, Vec<_>>::new();
        for Known { site, .. } in self.locations.values().filter(|known| known.exists) {
            // An mbox from Gmail is no folder, and no other mbox is ever empty.
            let folder = (site.kind != Kind::Mbox).then(|| site.folder.clone());
            lists.entry(site.account).or_default().push((site.id, folder));
        }
        for &id in whole.iter().filter(|id| lists.contains_key(id)) {
            self.accounts.entry(id).or_insert(Account { id, looked: 0, locations: Vec::new() });
        }
        for (id, account) in &mut self.accounts {
            let locations = lists.remove(id).unwrap_or_default();
            if locations != account.locations {
                account.locations = locations;
                account.looked = if whole.contains(id) { now } else { account.looked };
                changes.accounts.insert(*id);
            }
        }
    }
}

impl Known {
    fn new(site: Site) -> Self {
        Self {
            site,
            exists: true,
            looked: 0,
            stamp: Vec::new(),
            uids: Uids::default(),
            mails: Mails::new(),
        }
    }

    /// Returns the mails that have changed, if there is any news of the location.
    fn take_in(
        &mut self,
        look: Look,
        now: u64,
        is_new: bool,
        traffic: &mut Traffic,
    ) -> Option<BTreeSet<ContentId>> {
        let mut changed = BTreeSet::new();
        if look.stamp.is_some() {
            changed.extend(self.mark_gone(&look.mails, traffic));
        }
        for (id, placements) in look.mails {
            let new = (Standing::Here, placements);
            let old = self.mails.insert(id, new.clone());
            if old.as_ref().is_none_or(|(standing, _)| *standing != Standing::Here) {
                traffic.come.insert((look.site.kind, id));
            }
            changed.extend((old != Some(new)).then_some(id));
        }
        let has_news = is_new
            || !changed.is_empty()
            || look.site != self.site
            || !self.exists
            || look.stamp.as_ref().is_some_and(|stamp| *stamp != self.stamp);
        if let Some(stamp) = look.stamp.filter(|_| has_news) {
            self.stamp = stamp;
            self.looked = now;
        }
        self.site = look.site;
        self.exists = true;
        self.uids = look.uids.unwrap_or_else(|| std::mem::take(&mut self.uids));
        has_news.then_some(changed)
    }

    /// Marks the mails that were here and are not among these, and returns them.
    fn mark_gone(
        &mut self,
        seen: &HashMap<ContentId, Arc<[Placement]>>,
        traffic: &mut Traffic,
    ) -> Vec<ContentId> {
        let gone: Vec<_> = self.here().filter(|id| !seen.contains_key(id)).collect();
        for id in &gone {
            self.mails.entry(*id).and_modify(|(standing, _)| *standing = Standing::Gone);
            traffic.gone.insert((self.site.id, *id));
        }
        gone
    }

    fn here(&self) -> impl Iterator<Item = ContentId> {
        self.mails
            .iter()
            .filter(|(_, (standing, _))| *standing == Standing::Here)
            .map(|(&id, _)| id)
    }
}
