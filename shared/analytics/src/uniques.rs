//! Distinct visitors, as a HyperLogLog sketch in Apache DataSketches' stored format.

use datasketches::hll::{HllSketch, HllType, HllUnion};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// 4,096 registers give a standard error of 1.6% in 2 KB. Up to 384 visitors, the sketch is a nearly exact list.
const LOG_REGISTERS: u8 = 12;
pub const NEARLY_EXACT_VISITORS: u64 = 384;
/// These give 0.4% in 64 KB, and a nearly exact list up to 6,144.
const LOG_PRECISE_REGISTERS: u8 = 16;

/// As a ledger keeps them.
#[derive(Clone)]
pub struct Uniques(HllSketch);

impl Default for Uniques {
    fn default() -> Self {
        Self(HllSketch::new(LOG_REGISTERS, HllType::Hll4).expect("the size is within the library's range"))
    }
}

impl Uniques {
    pub fn add(&mut self, visitor: u64) {
        self.0.update(visitor);
    }

    pub fn merge(&mut self, other: Uniques) {
        if self.0.is_empty() {
            *self = other;
        } else {
            let mut union = self.union();
            union.update(&other.0);
            // A byte a register merges fastest. It is packed again only if it is stored.
            self.0 = union.to_sketch(HllType::Hll8);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn union(&self) -> HllUnion {
        let mut union = HllUnion::new(LOG_REGISTERS).expect("the size is within the library's range");
        union.update(&self.0);
        union
    }
}

impl Serialize for Uniques {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&match self.0.target_type() {
            HllType::Hll4 => self.0.serialize(),
            _ => self.union().serialize(HllType::Hll4),
        })
    }
}

impl<'de> Deserialize<'de> for Uniques {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        HllSketch::deserialize(<&[u8]>::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

/// As an answer counts them. Taking in a ledger's sketch lowers it to that one's precision.
#[derive(Clone)]
pub struct Visitors(HllUnion);

impl Default for Visitors {
    fn default() -> Self {
        Self(HllUnion::new(LOG_PRECISE_REGISTERS).expect("the size is within the library's range"))
    }
}

impl Visitors {
    #[inline]
    pub fn add(&mut self, visitor: u64) {
        self.0.update_value(visitor);
    }

    pub fn merge(&mut self, other: Visitors) {
        if self.0.is_empty() {
            *self = other;
        } else if !other.0.is_empty() {
            self.0.update(&other.0.to_sketch(HllType::Hll8));
        }
    }

    pub(crate) fn include(&mut self, stored: &Uniques) {
        self.0.update(&stored.0);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.serialize(HllType::Hll8)
    }

    /// `None` if they are not from [`Self::to_bytes`].
    pub fn merge_bytes(&mut self, bytes: &[u8]) -> Option<()> {
        HllSketch::deserialize(bytes).ok().map(|sketch| self.0.update(&sketch))
    }

    /// Never more than the `people` that they were counted among.
    pub fn estimate(&self, people: u64) -> u64 {
        (self.0.estimate().round() as u64).min(people)
    }
}
