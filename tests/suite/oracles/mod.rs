//! Replays reference results: those in the folder `ORACLES`, or else the small set in
//! `tests/oracles`, whose README gives the format.

mod case;
mod cloud;
mod contact;
mod curves;
mod fields;
mod geometry;
mod mesh;
mod ndimage;
mod scene;
mod sdf;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use case::Case;

use crate::support::skip;

type Replay = fn(&Case);

/// Cargo runs tests in their package, whereas a relative `ORACLES` is meant from the workspace.
fn folder() -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    match std::env::var_os("ORACLES").map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        Some(folder) => package.parent().expect("the package is in a workspace").join(folder),
        None => package.join("oracles"),
    }
}

fn replay_of(family: &str, op: &str) -> Option<Replay> {
    match family {
        "cloud" => cloud::replay_of(op),
        "contact" => contact::replay_of(op),
        "scene" => scene::replay_of(op),
        "curves" => curves::replay_of(op),
        "geometry" => geometry::replay_of(op),
        "fields" => fields::replay_of(op),
        "mesh" => mesh::replay_of(op),
        "ndimage" => ndimage::replay_of(op),
        "sdf" => sdf::replay_of(op),
        _ => None,
    }
}

/// `ORACLES_PART` cuts the work of compiling kernels. It is `sample` for a sample of `ndimage`, or
/// `K/N` for the `K`th of `N` shares of everything, which can run side by side.
fn chosen(family: &str, cases: Vec<Case>) -> Vec<Case> {
    let all = cases.len();
    let cases = match std::env::var("ORACLES_PART").as_deref() {
        Err(_) | Ok("") => return cases,
        Ok("sample") if family == "ndimage" => ndimage::sample(cases),
        Ok("sample") => return cases,
        Ok(share) => {
            let numbers =
                share.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
            let (k, n): (usize, usize) = numbers
                .filter(|(k, n)| (1..=*n).contains(k))
                .expect("ORACLES_PART is `sample`, or `K/N` with K from 1 to N");
            let is_ours = |(index, case): &(usize, Case)| {
                let variant = if family == "ndimage" { ndimage::variant(case) } else { *index };
                variant % n == k - 1
            };
            cases.into_iter().enumerate().filter(is_ours).map(|(_, case)| case).collect()
        }
    };
    skip(&format!("{} of the {all} {family} cases, by ORACLES_PART", all - cases.len()));
    cases
}

#[test]
fn oracles() {
    let folder = folder();
    let entries =
        std::fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let files = entries.map(|entry| entry.unwrap().path());
    let mut tallies: BTreeMap<String, (usize, usize)> = BTreeMap::new();
    let mut wrong = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
        let family = file.file_stem().unwrap().to_str().unwrap();
        for case in chosen(family, Case::load_all(&file)) {
            let (passed, total) = tallies.entry(format!("{family}/{}", case.op)).or_default();
            *total += 1;
            let unknown = || panic!("the runner does not know the op {family}/{}", case.op);
            let replay = replay_of(family, &case.op).unwrap_or_else(unknown);
            match catch_unwind(AssertUnwindSafe(|| replay(&case))) {
                Ok(()) => *passed += 1,
                Err(_) => wrong.push(case.name),
            }
        }
    }
    println!();
    for (op, (passed, total)) in &tallies {
        println!("{op}: {passed}/{total}");
    }
    assert!(!tallies.is_empty(), "{} holds no cases", folder.display());
    assert!(wrong.is_empty(), "{} wrong results: {wrong:?}", wrong.len());
}
