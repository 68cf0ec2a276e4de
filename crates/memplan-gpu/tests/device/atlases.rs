use fastrand::Rng;
use memplan::BadMark;
use memplan_gpu::{Atlas, GpuError, Sprite, TexelFormat};

use crate::noise;
use crate::rig::{LEAST_STAGING, Rig};

crate::on_every_back_end! {
    images_of_any_width_arrive_whole_with_their_borders,
    a_level_that_is_loaded_again_lies_where_it_did,
    a_copy_is_not_stretched_into_another_row_or_texture,
    bad_images_and_marks_are_refused,
}

const SIZE: [u32; 2] = [400, 160];

fn images_of_any_width_arrive_whole_with_their_borders(rig: &impl Rig) {
    use TexelFormat::{R8, R16Uint, Rgba8, Rgba8Srgb};
    let cases = [
        (R8, 0, 1 << 16),
        (R8, 1, LEAST_STAGING),
        (R16Uint, 0, 1 << 16),
        (Rgba8, 2, LEAST_STAGING),
        (Rgba8Srgb, 0, 1 << 16),
    ];
    for (format, border, staging) in cases {
        let (gpu, mut rng, texel) = (rig.gpu(staging), Rng::with_seed(1), format.bytes());
        let mut atlas = Atlas::new(&gpu, "odd sizes", SIZE, format).unwrap();
        atlas.set_border(border);
        let sizes = [
            [1, 1],
            [3, 5],
            [17, 8],
            [17, 8],
            [9, 8],
            [63, 2],
            [64, 3],
            [65, 7],
            [385, 9],
            [13, 40],
        ];
        let images = sizes.map(|size| {
            let texels = noise(&mut rng, (size[0] * size[1]) as usize * texel);
            (atlas.upload(size, &texels), texels)
        });
        gpu.flush().unwrap();

        let seen = rig.texels(atlas.raw(), SIZE, format);
        for (Sprite { origin, size, .. }, texels) in images {
            let ([left, top], [width, height]) =
                (origin.map(|at| at as i32), size.map(|side| side as i32));
            let framed = |side| -i32::from(border)..side + i32::from(border);
            for (x, y) in framed(height).flat_map(|y| framed(width).map(move |x| (x, y))) {
                let from = (y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize;
                let to = ((top + y) * SIZE[0] as i32 + left + x) as usize;
                assert_eq!(
                    seen[to * texel..][..texel],
                    texels[from * texel..][..texel],
                    "{format:?} {size:?} at {x}, {y}"
                );
            }
        }
    }
}

fn a_level_that_is_loaded_again_lies_where_it_did(rig: &impl Rig) {
    let gpu = rig.gpu(1 << 16);
    let mut atlas = Atlas::new(&gpu, "levels", SIZE, TexelFormat::R8).unwrap();
    let ui = atlas.upload([30, 10], &[200; 300]);
    let after_ui = atlas.mark();
    let [first, other, again] = [1, 2, 1].map(|seed| {
        atlas.rewind(after_ui).unwrap();
        let mut rng = Rng::with_seed(seed);
        let mut add = || {
            let size = [rng.u32(1..50), rng.u32(1..50)];
            atlas
                .try_upload(size, &vec![0; (size[0] * size[1]) as usize])
                .ok()
        };
        (
            std::iter::from_fn(&mut add).collect::<Vec<_>>(),
            atlas.remaining(),
        )
    });
    assert!(first == again && first != other && first.0.len() > 20);

    gpu.flush().unwrap();
    let seen = rig.texels(atlas.raw(), SIZE, TexelFormat::R8);
    for row in ui.origin[1]..ui.origin[1] + 10 {
        assert_eq!(
            seen[(row * SIZE[0] + ui.origin[0]) as usize..][..30],
            [200; 30]
        );
    }

    atlas.reset().unwrap();
    assert_eq!(atlas.upload(SIZE, &[0; 64_000]).uv, [0.0, 0.0, 1.0, 1.0]);
    assert_eq!((atlas.used(), atlas.budget()), (64_000, 64_000));
}

fn a_copy_is_not_stretched_into_another_row_or_texture(rig: &impl Rig) {
    let (gpu, size, format) = (rig.gpu(1 << 16), [64, 64], TexelFormat::R8);
    let mut atlases = [(); 2].map(|()| Atlas::new(&gpu, "in turn", size, format).unwrap());
    let mut add = |which: usize, width: u32, byte: u8| {
        let sprite = atlases[which].upload([width, 8], &vec![byte; width as usize * 8]);
        (which, sprite.origin, byte)
    };
    // The third starts in the column where the second ended, as does the fifth after the fourth.
    let images = [
        add(0, 20, 1),
        add(1, 20, 2),
        add(0, 20, 3),
        add(0, 40, 4),
        add(0, 20, 5),
    ];
    assert_eq!(
        images.map(|image| image.1),
        [[0, 0], [0, 0], [20, 0], [0, 8], [40, 0]]
    );
    gpu.flush().unwrap();
    for (which, [x, y], byte) in images {
        let seen = rig.texels(atlases[which].raw(), size, format);
        assert_eq!(seen[(y * size[0] + x) as usize..][..20], [byte; 20]);
    }
}

fn bad_images_and_marks_are_refused(rig: &impl Rig) {
    let gpu = rig.gpu(LEAST_STAGING);
    for size in [[0, 8], [8, 1 << 20]] {
        let refusal = Atlas::new(&gpu, "odd", size, TexelFormat::R8);
        assert!(matches!(refusal, Err(GpuError::OutOfRange { .. })));
    }
    let mut atlas = Atlas::new(&gpu, "small", [16, 16], TexelFormat::Rgba8).unwrap();
    let short = atlas.try_upload([4, 4], &[0; 48]).unwrap_err();
    assert_eq!(
        short.to_string(),
        "an image of that size has 64 B, and 48 B were given"
    );
    assert!(matches!(
        atlas.try_upload([u32::MAX; 2], &[]),
        Err(GpuError::WrongLength { .. })
    ));
    let wide = atlas.try_upload([17, 1], &[0; 68]);
    assert!(matches!(wide, Err(GpuError::Full(full)) if full.region == "small"));
    assert_eq!(atlas.upload([0, 9], &[]).size, [0, 9]);
    assert_eq!((atlas.used(), atlas.failures()), (0, 1));

    let empty = atlas.mark();
    atlas.upload([1, 1], &[0; 4]);
    let later = atlas.mark();
    atlas.rewind(empty).unwrap();
    assert_eq!(atlas.rewind(later), Err(GpuError::BadMark(BadMark::Stale)));
}
