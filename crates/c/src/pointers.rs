//! Reads the arguments that C may have filled with anything: strings, lists and enumerations.

use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;

use crate::status::{Outcome, invalid};

/// # Safety
/// The pointer is NULL, or to a string that outlives the result.
pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Outcome<&'a str> {
    // SAFETY: the caller's promise.
    unsafe { optional_text(name, pointer) }?.ok_or_else(|| invalid(format!("{name} is NULL")))
}

/// # Safety
/// As for [`text`].
pub(crate) unsafe fn optional_text<'a>(name: &str, pointer: *const c_char) -> Outcome<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let string = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    string.map(CStr::to_str).transpose().map_err(|error| invalid(format!("{name} is not UTF-8: {error}")))
}

/// Checks what can be checked of a list. An empty one may be NULL.
#[inline]
pub(crate) fn check_list<T>(name: &str, pointer: *const T, count: usize) -> Outcome<()> {
    match count {
        0 => Ok(()),
        _ if pointer.is_null() => Err(invalid(format!("{name} is NULL"))),
        _ if !pointer.is_aligned() => Err(invalid(format!("{name} is not aligned"))),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("{name} cannot have {count} elements")))
        }
        _ => Ok(()),
    }
}

/// # Safety
/// The pointer is NULL, or to `count` elements that outlive the result.
#[inline]
pub(crate) unsafe fn list<'a, T>(name: &str, pointer: *const T, count: usize) -> Outcome<&'a [T]> {
    check_list(name, pointer, count)?;
    // SAFETY: the caller's promise, and the check.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, count) } })
}

/// What an enumerator stands for. C lets an enumeration hold any integer, so it comes as a `MaybeUninit`.
pub(crate) fn choice<E, T: Copy>(name: &str, given: MaybeUninit<E>, choices: &[(c_int, T)]) -> Outcome<T> {
    const { assert!(size_of::<E>() == size_of::<c_int>()) };
    // SAFETY: C passed an integer of this size.
    let number: c_int = unsafe { std::mem::transmute_copy(&given) };
    let found = choices.iter().find(|choice| choice.0 == number).map(|choice| choice.1);
    found.ok_or_else(|| invalid(format!("{name} cannot be {number}")))
}
