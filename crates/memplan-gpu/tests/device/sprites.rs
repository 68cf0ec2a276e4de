//! The examples' pictures, against the same drawn on the CPU.

use crate::art::{BACKGROUND, Layer, SCREEN};
use crate::game::FRAMES_A_LEVEL;
use crate::rig::{LEAST_STAGING, Rig};

crate::on_every_back_end!(both_levels_are_drawn_as_on_the_cpu);

fn both_levels_are_drawn_as_on_the_cpu(rig: &impl Rig) {
    let expected = [Layer::cave(), Layer::forest()].map(|level| draw(&[level, Layer::ui()]));
    assert_ne!(expected[0], expected[1]);
    for staging in [LEAST_STAGING, 512 << 10] {
        let pictures = rig.play(staging).unwrap();
        assert_eq!(pictures.len(), expected.len());
        for (picture, expected) in pictures.iter().zip(&expected) {
            assert_eq!(picture.len(), 4 * expected.len());
            let wrong = picture
                .chunks(4)
                .zip(expected)
                .position(|(seen, expected)| seen != expected);
            assert_eq!(
                wrong, None,
                "the first wrong pixel, with {staging} B of staging"
            );
        }
    }
}

fn draw(layers: &[Layer]) -> Vec<[u8; 4]> {
    let [width, height] = SCREEN.map(|side| side as i32);
    let mut pixels = vec![BACKGROUND; (width * height) as usize];
    for layer in layers {
        for (image, [left, top]) in layer
            .fixed
            .iter()
            .copied()
            .chain(layer.moving(FRAMES_A_LEVEL - 1))
        {
            let image = &layer.images[image];
            for (at, texel) in (0..).zip(image.rgba.chunks(4)) {
                let x = i32::from(left) + at % image.size[0] as i32;
                let y = i32::from(top) + at / image.size[0] as i32;
                if texel[3] > 0 && (0..width).contains(&x) && (0..height).contains(&y) {
                    pixels[(y * width + x) as usize].copy_from_slice(texel);
                }
            }
        }
    }
    pixels
}
