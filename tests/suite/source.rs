//! Rules of the source tree that the compiler does not hold.

use std::fs;
use std::path::{Path, PathBuf};

/// The modules of the kernels, from the lowest floor up. `docs/development.md` draws them.
const FLOORS: [&[&str]; 7] = [
    &["math"],
    &["runtime"],
    &["op"],
    &["primitive"],
    &["grid", "hierarchy", "sensor"],
    &["bvh", "cloud", "contact", "curve", "flag", "mesh", "ndimage", "pose", "sdf"],
    &["scene"],
];

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The path from `folder` and the text of each file in it. The suite may run where there is no source.
fn texts(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    if !folder.is_dir() {
        println!("SKIPPED: there is no {}", folder.display());
        return Vec::new();
    }
    let named = |file: PathBuf| {
        let name = file.strip_prefix(&folder).unwrap().to_str()?.to_owned();
        Some((name, fs::read_to_string(file).ok()?))
    };
    files(&folder).into_iter().filter_map(named).collect()
}

fn first_word(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// The modules that a path names after `crate::`, which may be a list in braces.
fn modules(path: &str) -> Vec<&str> {
    match path.strip_prefix('{') {
        Some(list) => list.split(", ").map(first_word).collect(),
        None => vec![first_word(path)],
    }
}

#[test]
fn a_module_of_the_kernels_imports_only_from_floors_below_it() {
    let floor = |module: &str| {
        // The prelude holds the three lowest floors.
        let module = if module == "prelude" { "op" } else { module };
        FLOORS.iter().position(|floor| floor.contains(&module))
    };
    for (file, text) in texts("kernels/src") {
        // These two list every op.
        if ["lib.rs", "descriptor.rs"].contains(&&*file) {
            continue;
        }
        let own = first_word(&file);
        let own_floor = floor(own).unwrap_or_else(|| panic!("{file} is on no floor"));
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for import in code.flat_map(|line| line.split("crate::").skip(1)).flat_map(modules) {
            let is_below = floor(import).is_some_and(|other| other < own_floor);
            assert!(import == own || is_below, "{file} imports `crate::{import}`");
        }
    }
}

#[test]
fn kernels_are_inlined_on_the_host_alone() {
    for (file, text) in texts("kernels/src") {
        // A closure has no twin, and `inlined!` marks those.
        let text = text.replace("#[inline(always)]\n        $closure", "");
        assert!(!text.contains("#[inline(always)]"), "{file} should use `#[host_inline]`");
    }
}

#[test]
fn the_rust_of_every_page_is_run() {
    for (page, text) in texts("docs").into_iter().filter(|(name, _)| name.ends_with(".md")) {
        let is_listed = include_str!("../manual.rs").contains(&format!("\"docs/{page}\""));
        assert!(is_listed, "tests/manual.rs does not list {page}");
        let is_skipped = ["rust,ignore", "rust,no_run"].iter().any(|mark| text.contains(mark));
        assert!(!is_skipped, "{page} has Rust that is not run");
    }
}
