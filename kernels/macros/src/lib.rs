//! The attribute that keeps [burn-geometry](https://docs.rs/burn-geometry)'s kernels quick to build.
//!
//! This crate is not a public API: it changes with every release of burn-geometry.

use proc_macro::TokenStream;

/// Always inlines a function on the CPU, and never inlines its twin for the GPU.
///
/// `#[cube]` gives a function a twin, named `expand` or `__expand_*`, which writes the GPU's code and
/// has the same attributes. A twin runs only while a kernel is compiled. Under `#[inline(always)]`,
/// every call of it would be another copy for LLVM to optimise.
#[proc_macro_attribute]
pub fn host_inline(_arguments: TokenStream, function: TokenStream) -> TokenStream {
    let words = function.clone().into_iter().map(|token| token.to_string());
    let name = words.skip_while(|word| word != "fn").nth(1).expect("this is put on a function");
    let is_twin = name == "expand" || name.starts_with("__expand_");
    let attribute = if is_twin { "#[inline(never)]" } else { "#[inline(always)]" };
    attribute.parse::<TokenStream>().expect("it is valid").into_iter().chain(function).collect()
}
