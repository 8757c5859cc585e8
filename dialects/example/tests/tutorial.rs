//! The tutorial quotes this crate, so its code is the code that the lit tests run.

const TUTORIAL: &str = include_str!("../../../docs/dialects.md");

const SOURCES: [&str; 5] = [
    include_str!("../build.rs"),
    include_str!("../src/lib.rs"),
    include_str!("../src/lower.rs"),
    include_str!("../src/main.rs"),
    include_str!("../src/seq.lalrpop"),
];

#[test]
fn each_listing_is_in_the_sources() {
    let listings: Vec<_> = TUTORIAL.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!listings.is_empty());
    for paragraph in listings.iter().flat_map(|listing| listing.split("\n\n")) {
        assert!(SOURCES.iter().any(|source| source.contains(paragraph.trim_end())), "stale listing:\n{paragraph}");
    }
}
