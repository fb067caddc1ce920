//! One page of numbers, each stored as its distance from the least, in 0, 1, 2, 4 or 8 bytes.

#[derive(Debug, Clone, Copy)]
pub struct Numbers<'a> {
    pub(crate) least: u64,
    pub(crate) width: usize,
    pub(crate) bytes: &'a [u8],
}

/// Runs `$body` with `$get` as a reader of this page's width, so that no loop has to choose one for each value.
macro_rules! with_reader {
    ($page:expr, $get:ident => $body:expr) => {
        match $page.width {
            0 => {
                let $get = $page.reader::<0>();
                $body
            }
            1 => {
                let $get = $page.reader::<1>();
                $body
            }
            2 => {
                let $get = $page.reader::<2>();
                $body
            }
            4 => {
                let $get = $page.reader::<4>();
                $body
            }
            _ => {
                let $get = $page.reader::<8>();
                $body
            }
        }
    };
}

impl Numbers<'_> {
    pub(crate) fn encode(values: &[u64], least: u64, most: u64, bytes: &mut Vec<u8>) {
        let width = [0, 1, 2, 4].into_iter().find(|width| (most - least) >> (8 * width) == 0).unwrap_or(8);
        bytes.reserve(values.len() * width + 8);
        for value in values {
            // Copying a fixed length and cutting it back is several times faster than copying `width` bytes.
            bytes.extend_from_slice(&(value - least).to_le_bytes());
            bytes.truncate(bytes.len() - (8 - width));
        }
    }

    #[inline]
    pub fn get(&self, place: u16) -> u64 {
        with_reader!(self, get => get(place))
    }

    /// How many of the first `values` are less than `number`, in a page whose numbers never fall.
    pub fn count_below(&self, values: usize, number: u64) -> usize {
        let (mut low, mut high) = (0, values);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.get(middle as u16) < number { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    #[inline]
    pub fn each(&self, places: &[u16], mut visit: impl FnMut(u64)) {
        with_reader!(self, get => places.iter().for_each(|place| visit(get(*place))))
    }

    pub(crate) fn append_to(&self, numbers: &mut Vec<u64>, values: usize) {
        with_reader!(self, get => numbers.extend((0..values as u16).map(get)))
    }

    /// Keeps the places whose numbers pass the test.
    #[inline]
    pub fn retain(&self, places: &mut Vec<u16>, test: impl Fn(u64) -> bool) {
        let (all, mut kept) = (&mut places[..], 0);
        // With no branch on the test, whose outcome the processor cannot foresee.
        with_reader!(self, get => for index in 0..all.len() {
            let place = all[index];
            all[kept] = place;
            kept += usize::from(test(get(place)));
        });
        places.truncate(kept);
    }

    #[inline]
    fn reader<const WIDTH: usize>(&self) -> impl Fn(u16) -> u64 {
        let Self { least, bytes, .. } = *self;
        move |place| {
            let mut value = [0; 8];
            value[..WIDTH].copy_from_slice(&bytes[usize::from(place) * WIDTH..][..WIDTH]);
            least + u64::from_le_bytes(value)
        }
    }
}
