//! Spells lists for messages and listings.

use std::fmt::Display;

/// The items, with a comma and a space between them.
pub fn joined(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
