//! Changes planted in a small repository.

use xshell::TempDir;

use super::*;

const DIGEST: &str = "00112233445566778899aabbccddeeff";
const PINS: &str = "crates/a/tests/pinned.rs";
const RELEASED: [&str; 3] = [
    "crates/a/tests/frozen/v1/store/owner.key",
    "crates/a/tests/vectors/record",
    "crates/a/tests/secret_keys/key.bin",
];
const ADDED_LATER: &str = "crates/b/tests/frozen/v1/spool";

/// A release, and a later commit that lists it and adds a sample of its formats.
struct Repository {
    sh: Shell,
    _folder: TempDir,
}

impl Repository {
    fn new() -> Self {
        let sh = Shell::new().unwrap();
        let folder = sh.create_temp_dir().unwrap();
        sh.change_dir(folder.path());
        sh.set_var("GIT_CONFIG_GLOBAL", folder.path().join("none"));
        cmd!(sh, "git init --quiet").quiet().run().unwrap();
        let repository = Self { sh, _folder: folder };
        for path in RELEASED {
            repository.write(path, "released");
        }
        repository.write(PINS, &pin(DIGEST));
        let release = repository.commit();
        repository.write(releases::LIST, &format!("# A comment.\n{release} v1\n"));
        repository.write(ADDED_LATER, "released");
        repository.commit();
        repository
    }

    fn write(&self, path: &str, text: &str) {
        self.sh.write_file(path, text).unwrap();
    }

    fn commit(&self) -> String {
        let git = || cmd!(self.sh, "git -c user.name=xtask -c user.email=xtask@example.org");
        git().args(["add", "--all"]).read().unwrap();
        git().args(["commit", "--message", "A change"]).read().unwrap();
        git().args(["rev-parse", "HEAD"]).read().unwrap()
    }

    fn faults(&self) -> Vec<String> {
        Vec::from_iter(faults(&self.sh).unwrap())
    }
}

fn pin(digest: &str) -> String {
    format!("assert_eq!(digest, \"{digest}\");\n")
}

#[test]
fn a_changed_or_removed_sample_is_refused_until_it_is_put_back() {
    let repository = Repository::new();
    for path in RELEASED.into_iter().chain([ADDED_LATER]) {
        repository.write(path, "changed");
        assert_eq!(repository.faults(), [format!("{path} has changed")]);
        repository.sh.remove_path(path).unwrap();
        repository.commit();
        assert_eq!(repository.faults(), [format!("{path} is gone")]);
        repository.write(path, "added anew");
        repository.commit();
        assert_eq!(repository.faults(), [format!("{path} has changed")]);
        repository.write(path, "released");
        assert!(run(&repository.sh).is_ok());
    }
}

#[test]
fn a_digest_may_move_within_its_package_and_nothing_else() {
    let repository = Repository::new();
    let lost = [format!("crates/a has lost the pinned digest \"{DIGEST}\"")];
    for text in [pin(&DIGEST.replace('0', "1")), format!("// {}", pin(DIGEST)), String::new()] {
        repository.write(PINS, &text);
        assert_eq!(repository.faults(), lost);
    }
    repository.write("crates/b/src/tests.rs", &pin(DIGEST));
    assert_eq!(repository.faults(), lost);
    repository.write("crates/a/src/tests.rs", &pin(DIGEST));
    assert!(run(&repository.sh).is_ok());
}

#[test]
fn samples_of_a_format_that_is_not_released_may_change() {
    let repository = Repository::new();
    for text in ["a first draft", "a second"] {
        repository.write("crates/a/tests/frozen/v2/owner.key", text);
        repository.commit();
    }
    assert!(run(&repository.sh).is_ok());
}

#[test]
fn a_format_that_is_frozen_ahead_of_its_release_stays_so() {
    let repository = Repository::new();
    let sample = "crates/a/tests/frozen/v2/owner.key";
    repository.write(sample, "a first draft");
    repository.commit();
    repository.write(sample, "the last draft");
    repository.write(".ci/frozen/v2", "Frozen.");
    repository.commit();
    assert!(run(&repository.sh).is_ok());

    repository.write(sample, "changed");
    repository.sh.remove_path(".ci/frozen").unwrap();
    repository.commit();
    let faults = [".ci/frozen/v2 is gone".to_owned(), format!("{sample} has changed")];
    assert_eq!(repository.faults(), faults);
}

#[test]
fn editing_the_list_of_releases_excuses_nothing() {
    let repository = Repository::new();
    repository.write(RELEASED[1], "changed");
    let change = repository.commit();
    repository.write(releases::LIST, &format!("{change} v1\n"));
    repository.commit();
    assert!(run(&repository.sh).unwrap_err().to_string().contains(RELEASED[1]));
}

#[test]
fn a_shallow_clone_is_refused() {
    let Repository { sh, _folder } = Repository::new();
    let url = format!("file://{}", sh.current_dir().display());
    cmd!(sh, "git clone --quiet --depth 1 {url} shallow").quiet().run().unwrap();
    sh.change_dir("shallow");
    assert!(run(&sh).unwrap_err().to_string().contains("--unshallow"));
}
