//! Runs the Rust in the READMEs and the manual, as doctests.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    ops_readme: "ops/README.md",
    layers_readme: "models/layers/README.md",
    models_readme: "models/README.md",
    browser: "docs/browser.md",
    bvh: "docs/bvh.md",
    cloud: "docs/cloud.md",
    contact: "docs/contact.md",
    conventions: "docs/conventions.md",
    curve: "docs/curve.md",
    development: "docs/development.md",
    files: "docs/files.md",
    layers: "docs/layers.md",
    limits: "docs/limits.md",
    machines: "docs/machines.md",
    mesh: "docs/mesh.md",
    ndimage: "docs/ndimage.md",
    ops: "docs/ops.md",
    performance: "docs/performance.md",
    porting: "docs/porting.md",
    race: "docs/race.md",
    raceline: "docs/raceline.md",
    scene: "docs/scene.md",
    sdf: "docs/sdf.md",
    training: "docs/training.md",
}
