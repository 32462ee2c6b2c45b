use std::io::IoSlice;

use bytes::{Buf, Bytes};
use proptest::{collection::vec, prop_assert_eq, proptest, sample::select};
use trunkline_wire::Rope;

use crate::seeded;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_rope_reads_as_the_bytes_put_into_it(
        pieces in vec((0..3, select(&[0, 1, 100, 2047, 2048, 5000][..])), 0..8),
        steps in vec(0..4000_usize, 0..6),
    ) {
        let (mut rope, mut expected) = (Rope::new(), Vec::new());
        for (fill, (way, size)) in (0..).zip(pieces) {
            let piece = Bytes::from(vec![fill; size]);
            expected.extend_from_slice(&piece);
            match way {
                0 => rope.push(&piece),
                1 => rope.share(&piece, &piece),
                _ => rope.append(piece.into()),
            }
        }
        for step in steps {
            let mut slots = [IoSlice::new(&[]); 32];
            let filled = rope.chunks_vectored(&mut slots);
            let slices: Vec<&[u8]> = slots[..filled].iter().map(|slot| &**slot).collect();
            prop_assert_eq!(&slices.concat(), &expected);
            prop_assert_eq!(rope.chunk().is_empty(), expected.is_empty());
            rope.advance(expected.drain(..step.min(expected.len())).len());
            prop_assert_eq!(rope.len(), expected.len());
        }
        prop_assert_eq!(rope.into_bytes(), expected);
    }
}

#[test]
fn a_large_piece_is_not_copied() {
    let (mut rope, large) = (Rope::new(), Bytes::from(vec![b'x'; 1 << 16]));
    rope.share(&large, &large);
    assert_eq!(rope.into_line().chunk().as_ptr(), large.as_ptr());
}
