//! Who may make which call.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use peks_proto::v1::grant_service_client::GrantServiceClient;
use peks_proto::v1::store_service_client::StoreServiceClient;
use peks_proto::{ServerName, field, proof, v1};
use peks_server::{Allowance, Error};
use peks_store::testing::{Owner, Sample, find, put};
use peks_store::{Presence, Store};
use prost::Message;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};

use crate::{Site, eventually, holds};

const HOUR: SignedDuration = SignedDuration::from_hours(1);
const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const OWNERS_CALLS: &[&str] = &[
    "GetPresence",
    "GetSummary",
    "Search",
    "Locate",
    "GetBody",
    "Delete",
    "GetText",
    "Replace",
    "Withdraw",
    "GetChanges",
    "CreateGrant",
    "ListGrants",
    "RevokeGrant",
];

/// A metadata key and its value.
type Credential = Option<(&'static str, String)>;

fn request<T>(credential: &Credential, message: T) -> Request<T> {
    let mut request = Request::new(message);
    if let Some((key, value)) = credential {
        request.metadata_mut().insert(*key, value.parse().unwrap());
    }
    request
}

/// Makes a well-formed call about an owner's inbox, which holds this record.
async fn call(
    name: &str,
    channel: &Channel,
    with: &Credential,
    (owner, record): (&Owner, &Sample),
) -> Result<(), Status> {
    let mut store = StoreServiceClient::new(channel.clone());
    let mut grants = GrantServiceClient::new(channel.clone());
    let inbox = owner.inbox().as_bytes().to_vec();
    let id = record.id.as_bytes().to_vec();
    let search = v1::SearchRequest::from(&owner.everything());
    macro_rules! send {
        ($client:ident.$call:ident($message:expr)) => {
            $client.$call(request(with, $message)).await.map(drop)
        };
    }
    match name {
        "Put" => {
            let piece = v1::PutRequest {
                data: record.bytes.clone().into(),
                last: true,
                restore_deleted: false,
                tell_expired: true,
            };
            send!(store.put(tokio_stream::once(piece)))
        }
        "GetPresence" => send!(store.get_presence(v1::GetPresenceRequest {
            inbox,
            ids: vec![id],
            tell_expired: true
        })),
        "GetSummary" => send!(store.get_summary(v1::GetSummaryRequest { inbox })),
        "Search" => send!(store.search(search)),
        "Locate" => send!(store.locate(v1::LocateRequest { inbox, first: id.clone(), last: id })),
        "GetBody" => send!(store.get_body(v1::GetBodyRequest { inbox, id })),
        "Delete" => send!(store.delete(v1::DeleteRequest {
            inbox,
            ids: vec![vec![0; 16]],
            tell_expired: true
        })),
        "GetText" => send!(store.get_text(v1::GetTextRequest { inbox, id })),
        "Replace" => {
            let data = record.bytes.clone().into();
            let expected = vec![record.digest().into()];
            let piece = v1::ReplaceRequest { data, last: true, inbox, expected };
            send!(store.replace(tokio_stream::once(piece)))
        }
        "Withdraw" => {
            send!(store.withdraw(v1::WithdrawRequest { inbox, ids: vec![id] }))
        }
        "GetChanges" => {
            send!(store.get_changes(v1::GetChangesRequest { inbox, after: None, list_only: false }))
        }
        "CreateGrant" => {
            let search = Some(search);
            let expires = Some(field::from_moment(Timestamp::now() + HOUR));
            send!(grants.create_grant(v1::CreateGrantRequest {
                search,
                expires,
                ..Default::default()
            }))
        }
        "ListGrants" => send!(grants.list_grants(v1::ListGrantsRequest { inbox })),
        "RevokeGrant" => {
            send!(grants.revoke_grant(v1::RevokeGrantRequest { inbox, id: "0".into() }))
        }
        "Follow" => send!(grants.follow(v1::FollowRequest { after: None })),
        _ => panic!("{name} is new: say here who may call it"),
    }
}

/// The name of every call in `proto/`.
fn every_call() -> Vec<String> {
    let files = prost_types::FileDescriptorSet::decode(peks_proto::DESCRIPTORS).unwrap().file;
    let services = files.iter().flat_map(|file| &file.service);
    services.flat_map(|service| &service.method).map(|call| call.name().to_owned()).collect()
}

#[tokio::test]
async fn each_credential_allows_just_its_own_calls() {
    let site = Site::new(|_| {});
    let elsewhere = Site::new(|_| {});
    let owner = Owner::quick();
    let other = Owner::quick();
    let now = Timestamp::now();
    let record = owner.record(&["heron"], 10);
    let client = site.client(Some(&owner.key), Some(site.token(owner.inbox())));
    put(&client, [&record]).unwrap();

    let bearer = |token: &str| Some(("authorization", format!("Bearer {token}")));
    let proof = |signer: &Owner, at: &Site, end| {
        let name = ServerName::parse(at.address(), 0).unwrap();
        Some((proof::KEY, proof::sign(&signer.key.identity(), &name, end)))
    };
    let token = |end| site.tokens().issue("", &[owner.inbox()], Allowance::default(), end).unwrap();
    let (id, revoked_token) = token(None);
    site.tokens().revoke(&id).unwrap();
    let grant = |end| client.grant(&owner.word("heron"), end, b"").unwrap();
    let (made, revoked_grant) = grant(now + HOUR);
    assert!(client.revoke_grant(owner.inbox(), &made.id).unwrap());
    let (made, expired_grant) = grant(Timestamp::now() + Duration::from_secs(2));
    eventually(|| Timestamp::now() > made.expires);
    let far = elsewhere.client(Some(&owner.key), None);
    let far_grant = far.grant(&owner.word("heron"), now + HOUR, b"").unwrap().1;
    let mut forged = proof(&owner, &site, now + MINUTE * 5).unwrap().1.into_bytes();
    forged[5000] = if forged[5000] == b'A' { b'B' } else { b'A' };

    let table: [(&str, Credential, &[&str]); 17] = [
        ("the owner", proof(&owner, &site, now + MINUTE * 5), OWNERS_CALLS),
        ("a sender", bearer(&token(None).1), &["Put", "GetPresence", "Withdraw"]),
        ("a gateway", bearer(&grant(now + HOUR).1), &["Follow"]),
        ("a stranger", None, &[]),
        ("a guess", bearer("peks-token-0"), &[]),
        ("another inbox's sender", bearer(&site.token(other.inbox())), &[]),
        ("another owner", proof(&other, &site, now + MINUTE * 5), &[]),
        ("an expired proof", proof(&owner, &site, now - MINUTE), &[]),
        ("a proof that lasts too long", proof(&owner, &site, now + HOUR), &[]),
        ("a forged proof", Some((proof::KEY, String::from_utf8(forged).unwrap())), &[]),
        ("another server's proof", proof(&owner, &elsewhere, now + MINUTE * 5), &[]),
        ("an expired token", bearer(&token(Some(now - MINUTE)).1), &[]),
        ("a revoked token", bearer(&revoked_token), &[]),
        ("another server's token", bearer(&elsewhere.token(owner.inbox())), &[]),
        ("an expired grant", bearer(&expired_grant), &[]),
        ("a revoked grant", bearer(&revoked_grant), &[]),
        ("another server's grant", bearer(&far_grant), &[]),
    ];
    // One connection for all, so that no call can ride on the credential of an earlier one.
    let channel = Channel::from_shared(site.url().to_owned()).unwrap().connect().await.unwrap();
    for (who, credential, expected) in table {
        let mut allowed = BTreeSet::new();
        for name in every_call() {
            match call(&name, &channel, &credential, (&owner, &record)).await {
                Ok(()) => assert!(allowed.insert(name)),
                Err(status) => assert_eq!(status.code(), Code::PermissionDenied, "{who}, {name}"),
            }
        }
        assert_eq!(allowed, expected.iter().map(|&name| name.into()).collect(), "{who}");
    }
}

#[test]
fn an_upload_ends_at_the_first_record_for_another_inbox() {
    let site = Site::new(|_| {});
    let owner = Owner::quick();
    let other = Owner::quick();
    let records = [owner.record(&[], 10), other.record(&[], 10), owner.record(&[], 10)];
    let client = site.client(Some(&owner.key), Some(site.token(owner.inbox())));
    assert!(matches!(put(&client, &records), Err(Error::Denied(_))));
    assert_eq!(find(&client, owner.everything()).unwrap().ids(), [records[0].id]);

    let intruded = site.client(Some(&other.key), None);
    assert!(
        intruded
            .summary(other.inbox())
            .unwrap_err()
            .to_string()
            .contains("no token of this server")
    );
    site.token(other.inbox());
    assert_eq!(intruded.presence(other.inbox(), &[records[1].id]), Ok(vec![Presence::Absent]));
}

#[test]
fn the_first_token_closes_the_server_for_good_and_no_secret_is_stored() {
    let mut site = Site::new(|_| {});
    let owner = Owner::quick();
    let record = owner.record(&[], 10);
    put(&site.client(None, None), [&record]).unwrap();
    let token = site.token(owner.inbox());
    site.tokens().revoke(&site.tokens().list().unwrap()[0].id).unwrap();
    site.restart();
    assert!(matches!(put(&site.client(None, None), [&record]), Err(Error::Denied(_))));

    let client = site.client(Some(&owner.key), None);
    let grant = client.grant(&owner.word("heron"), Timestamp::now() + HOUR, b"a note").unwrap().1;
    assert!(holds(&site.config.data, b"a note"));
    for secret in [token, grant].map(|text| text.rsplit('-').next().unwrap().to_owned()) {
        assert!(!holds(&site.config.data, secret.as_bytes()));
        assert!(!holds(&site.config.data, &hex::decode(secret).unwrap()));
    }
}

#[test]
fn a_gateway_sees_nothing_from_before_its_grant_and_is_cut_off_at_its_end() {
    let site = Site::new(|config| config.upkeep = Duration::from_millis(100));
    let owner = Owner::quick();
    let client = site.client(Some(&owner.key), None);
    let beginning = client.summary(owner.inbox()).unwrap().end;
    let records = ["heron", "heron", "stork"].map(|word| owner.record(&[word], 10));
    put(&client, &records[..1]).unwrap();
    let search = owner.word("heron");
    let end = Timestamp::now() + Duration::from_secs(5);
    let token = client.grant(&search, end, b"").unwrap().1;
    let trapdoor = &search.trapdoors[0][0].to_bytes()[100..132];
    assert!(holds(&site.config.data, trapdoor));
    put(&client, &records[1..]).unwrap();

    let mut seen = Vec::new();
    for page in site.client(None, Some(token)).follow_grant(Some(beginning)).unwrap() {
        match page {
            Ok(page) => seen.extend(page.matches.iter().map(|found| found.id)),
            Err(error) => assert!(matches!(error, Error::Denied(_)) && Timestamp::now() >= end),
        }
    }
    assert_eq!(seen, [records[1].id]);
    assert!(client.grants(owner.inbox()).unwrap().is_empty());
    eventually(|| !holds(&site.config.data, trapdoor));
}
