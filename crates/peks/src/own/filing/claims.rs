//! Where senders have seen mails, and whose word counts if they differ.
//!
//! Several devices may look at one location. The one that looked last knows what is in it, and the
//! word of the others is stale. Within an account, a mail lies where it is known to be; failing that
//! where it vanished; and failing that where a stale word has it. It lies so in each of its accounts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use peks_seal::filing::{Account, Group, Location, Sightings, SourceId, Standing};
use peks_seal::{ContentId, Signer, Statement};
use peks_text::{Placement, folder};

use crate::own::notes::StoredNote;

/// The claims of all senders. They go by their numbers, and a later word has a higher one.
pub(super) struct Claims {
    claims: Vec<Claim>,
    views: Vec<View>,
    /// The latest list of each account's locations.
    accounts: BTreeMap<SourceId, Account>,
}

/// What one note says of one group of mails.
struct Claim {
    view: usize,
    standing: Standing,
    placements: Vec<Placement>,
}

/// One location as one sender has seen it.
struct View {
    location: SourceId,
    account: SourceId,
    looked: u64,
    /// Its claims before this one have been replaced.
    first_claim: u32,
    is_stale: bool,
}

impl Claims {
    /// Adds each mail that a claim names to `mentions`, with the number of that claim.
    pub(super) fn new(notes: &[Arc<StoredNote>], mentions: &mut Vec<(ContentId, u32)>) -> Self {
        let mut notes: Vec<_> = notes.iter().collect();
        notes.sort_by_key(|note| note.signed.note().counter);
        let mut all = Self { claims: Vec::new(), views: Vec::new(), accounts: BTreeMap::new() };
        let mut view_numbers = HashMap::<(Signer, SourceId), usize>::new();
        for note in notes {
            let Statement::Sightings(sightings) = &note.signed.note().statement else { continue };
            // A clock that runs ahead must not earn its sender the last word for ever.
            let arrived = note.arrived.as_microsecond().try_into().unwrap_or(0);
            for account in &sightings.accounts {
                let looked = account.looked.min(arrived);
                if all.accounts.get(&account.id).is_none_or(|known| known.looked <= looked) {
                    all.accounts.insert(account.id, Account { looked, ..account.clone() });
                }
            }
            for location in &sightings.locations {
                let key = (note.signed.writer(), location.id);
                let number = *view_numbers.entry(key).or_insert(all.views.len());
                all.add(number, location, location.looked.min(arrived), mentions);
            }
        }
        all.mark_stale_views();
        all
    }

    fn add(
        &mut self,
        view: usize,
        news: &Location,
        looked: u64,
        mentions: &mut Vec<(ContentId, u32)>,
    ) {
        let earlier = self.views.get(view).filter(|_| !news.is_whole);
        let first_claim = earlier.map_or(self.len(), |earlier| earlier.first_claim);
        let seen =
            View { location: news.id, account: news.account, looked, first_claim, is_stale: false };
        match self.views.get_mut(view) {
            Some(earlier) => *earlier = seen,
            None => self.views.push(seen),
        }
        for Group { standing, placements, mails } in &news.groups {
            mentions.extend(mails.iter().map(|&id| (id, self.len())));
            self.claims.push(Claim { view, standing: *standing, placements: placements.clone() });
        }
    }

    fn mark_stale_views(&mut self) {
        let mut last_looks = HashMap::<SourceId, u64>::new();
        for view in &self.views {
            let last = last_looks.entry(view.location).or_default();
            *last = view.looked.max(*last);
        }
        let lists = self.accounts.values();
        let listed: HashSet<_> = lists
            .flat_map(|account| account.locations.iter().map(|(id, _)| (account.id, *id)))
            .collect();
        for view in &mut self.views {
            let account = self.accounts.get(&view.account);
            let is_removed = account.is_some_and(|account| account.looked > view.looked)
                && !listed.contains(&(view.account, view.location));
            view.is_stale = is_removed || view.looked < last_looks[&view.location];
        }
    }

    pub(super) fn len(&self) -> u32 {
        self.claims.len() as u32
    }

    fn view_of(&self, claim: u32) -> &View {
        &self.views[self.claims[claim as usize].view]
    }

    /// Where the mail lies that these claims name. Of two placements in one folder, the later counts.
    pub(super) fn placements(&self, numbers: &[u32]) -> Vec<&Placement> {
        let claims = self.in_force(numbers).into_iter();
        claims.flat_map(|(number, _)| &self.claims[number as usize].placements).collect()
    }

    /// Those of a mail's claims that count, in the order of their looks, each with its standing.
    fn in_force(&self, numbers: &[u32]) -> Vec<(u32, Standing)> {
        let latest: BTreeMap<usize, u32> =
            numbers.iter().map(|&number| (self.claims[number as usize].view, number)).collect();
        // The lower its rank, the more a claim is to be believed.
        let ranked = latest.into_values().filter_map(|number| {
            let view = self.view_of(number);
            let rank = match self.claims[number as usize].standing {
                Standing::Moved => return None,
                Standing::Here if view.is_stale || number < view.first_claim => 2,
                Standing::Gone => 1,
                Standing::Here => 0,
            };
            Some((view.account, rank, number))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();

        let mut in_force = Vec::new();
        for of_account in ranked.chunk_by(|a, b| a.0 == b.0) {
            let best = of_account[0].1;
            let standing = if best == 0 { Standing::Here } else { Standing::Gone };
            let chosen = of_account.iter().take_while(|(_, rank, _)| *rank == best);
            in_force.extend(chosen.map(|&(.., number)| (number, standing)));
        }
        in_force.sort_by_key(|&(number, _)| (self.view_of(number).looked, number));
        in_force
    }

    /// All the folders of the accounts that these claims are of.
    pub(super) fn folders(&self, numbers: impl Iterator<Item = u32>) -> BTreeSet<String> {
        let ids: BTreeSet<_> = numbers.map(|n| self.view_of(n).account).collect();
        let accounts = ids.iter().filter_map(|id| self.accounts.get(id));
        let paths = accounts.flat_map(|account| &account.locations).flat_map(|(_, path)| path);
        paths.map(|path| folder::path([path])).collect()
    }

    /// The claims that count for some mails, as one sender would make them.
    pub(super) fn excerpt<'a>(
        &self,
        mails: impl Iterator<Item = (ContentId, &'a [u32])>,
    ) -> Sightings {
        let mut groups = BTreeMap::<(u64, u32, Standing), Vec<ContentId>>::new();
        for (id, numbers) in mails {
            // An earlier excerpt may have had the mail in any location that has ever named it.
            let ever = numbers.iter().map(|&number| (number, Standing::Moved));
            let by_location = ever.chain(self.in_force(numbers));
            let latest: BTreeMap<_, _> =
                by_location.map(|claim| (self.view_of(claim.0).location, claim)).collect();
            for (number, standing) in latest.into_values() {
                groups.entry((self.view_of(number).looked, number, standing)).or_default().push(id);
            }
        }
        // The last news of a location gives its time, so they go from the earliest look on.
        let location = |((looked, number, standing), mails): ((u64, u32, Standing), _)| {
            let Claim { view, placements, .. } = &self.claims[number as usize];
            let View { location: id, account, .. } = self.views[*view];
            let groups = vec![Group { standing, placements: placements.clone(), mails }];
            Location { id, account, looked, is_whole: false, groups }
        };
        Sightings { accounts: Vec::new(), locations: groups.into_iter().map(location).collect() }
    }

    pub(super) fn accounts(&self) -> Sightings {
        Sightings { accounts: self.accounts.values().cloned().collect(), locations: Vec::new() }
    }
}
