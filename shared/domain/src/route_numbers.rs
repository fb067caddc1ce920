//! The numbers under which the clicks of rules and variants are counted.
//!
//! A number is given once in a link's life and stays with its destination, so that no two results ever mix.

use std::collections::HashSet;
use std::num::NonZeroU32;

use crate::{Destination, Rule, Settings, Variant};

/// Leaves room to count on from any number that a file gives.
const MAX_GIVEN_NUMBER: u32 = 1_000_000;

pub trait Numbered: Clone + PartialEq {
    fn destination(&self) -> &Destination;
    fn stated_number(&self) -> Option<NonZeroU32>;
    fn state_number(&mut self, number: Option<NonZeroU32>);

    /// `place` is its place in the link's list, from 0.
    fn number(&self, place: usize) -> u32 {
        self.stated_number().map_or(place as u32 + 1, NonZeroU32::get)
    }

    fn set_number(&mut self, number: u32, place: usize) {
        self.state_number(NonZeroU32::new(number).filter(|_| number != place as u32 + 1));
    }
}

impl Numbered for Rule {
    fn destination(&self) -> &Destination {
        &self.long_url
    }

    fn stated_number(&self) -> Option<NonZeroU32> {
        self.number
    }

    fn state_number(&mut self, number: Option<NonZeroU32>) {
        self.number = number;
    }
}

impl Numbered for Variant {
    fn destination(&self) -> &Destination {
        &self.long_url
    }

    fn stated_number(&self) -> Option<NonZeroU32> {
        self.number
    }

    fn state_number(&mut self, number: Option<NonZeroU32>) {
        self.number = number;
    }
}

/// The highest numbers that a link has given.
#[derive(Debug, Clone, Copy, Default)]
pub struct HighestNumbers {
    rule: u32,
    variant: u32,
}

impl HighestNumbers {
    pub fn note(&mut self, settings: &Settings) {
        self.rule = numbers(&settings.rules).fold(self.rule, u32::max);
        self.variant = numbers(&settings.variants).fold(self.variant, u32::max);
    }
}

impl Settings {
    /// Gives each rule and variant the number that its destination had `before`, or else a new one.
    /// Says whether it gave a new one.
    pub fn number_routes(&mut self, before: &Settings, mut earlier: HighestNumbers) -> bool {
        earlier.note(before);
        carry_over(&mut self.rules, &before.rules, earlier.rule)
            | carry_over(&mut self.variants, &before.variants, earlier.variant)
    }
}

/// Keeps the numbers that came with a list, as from an export, unless they cannot be right.
pub(crate) fn keep_if_distinct<T: Numbered>(list: &mut [T]) {
    let given: Vec<u32> = numbers(list).collect();
    let usable: HashSet<&u32> = given.iter().filter(|number| **number <= MAX_GIVEN_NUMBER).collect();
    for (place, item) in list.iter_mut().enumerate() {
        item.set_number(if usable.len() == given.len() { given[place] } else { place as u32 + 1 }, place);
    }
}

fn numbers<T: Numbered>(list: &[T]) -> impl Iterator<Item = u32> {
    list.iter().enumerate().map(|(place, item)| item.number(place))
}

fn carry_over<T: Numbered>(list: &mut [T], before: &[T], highest: u32) -> bool {
    fn unnumbered<T: Numbered>(item: &T) -> T {
        let mut item = item.clone();
        item.state_number(None);
        item
    }
    let mut unclaimed: Vec<(&T, u32)> = before.iter().zip(numbers(before)).collect();
    let mut found = vec![None; list.len()];
    // Several can share a destination, so those that are wholly unchanged choose first.
    let tests: [fn(&T, &T) -> bool; 2] =
        [|old, new| unnumbered(old) == unnumbered(new), |old, new| old.destination() == new.destination()];
    for is_same in tests {
        for (item, number) in list.iter().zip(&mut found).filter(|(_, number)| number.is_none()) {
            *number = unclaimed.iter().position(|(old, _)| is_same(old, item)).map(|at| unclaimed.remove(at).1);
        }
    }
    let mut last = highest;
    for (place, (item, number)) in list.iter_mut().zip(found).enumerate() {
        last += u32::from(number.is_none());
        item.set_number(number.unwrap_or(last), place);
    }
    last > highest
}
