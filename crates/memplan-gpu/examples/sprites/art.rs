//! The pictures, and where each is drawn. Nothing here knows of a GPU.

/// The width and height of the picture.
pub const SCREEN: [u32; 2] = [320, 240];
pub const BACKGROUND: [u8; 4] = [0, 0, 0, 255];

pub struct Image {
    pub size: [u32; 2],
    /// A texel is either opaque, or clear and all zeros.
    pub rgba: Vec<u8>,
}

/// An image of a layer, by number, and the pixel where its first texel goes.
pub type Placement = (usize, [i16; 2]);

pub struct Layer {
    pub images: Vec<Image>,
    /// What never moves.
    pub fixed: Vec<Placement>,
    sparks: i32,
}

impl Layer {
    /// A row of hearts and a bar.
    pub fn ui() -> Self {
        let hearts = (0..5).map(|heart| (0, [6 + 14 * heart, 6]));
        Self {
            images: vec![
                gem([11, 11], [230, 40, 60]),
                brick([301, 7], [240, 200, 60]),
            ],
            fixed: hearts.chain([(1, [9, 228])]).collect(),
            sparks: 0,
        }
    }

    pub fn cave() -> Self {
        Self::level([16, 16], [[70, 60, 90], [50, 45, 70], [90, 220, 255]])
    }

    pub fn forest() -> Self {
        Self::level([21, 13], [[40, 110, 50], [90, 70, 40], [255, 240, 120]])
    }

    /// A floor of two kinds of tile, and a swarm of sparks.
    fn level(tile: [u32; 2], [floor, wall, spark]: [[u8; 3]; 3]) -> Self {
        let cells = |axis: usize| (0..SCREEN[axis] as i16).step_by(tile[axis] as usize);
        let grid = cells(1).flat_map(|y| cells(0).map(move |x| [x, y]));
        Self {
            images: vec![brick(tile, floor), brick(tile, wall), gem([5, 3], spark)],
            fixed: grid
                .map(|[x, y]| (usize::from((x * 3 + y * 5) % 11 < 3), [x, y]))
                .collect(),
            sparks: 2000,
        }
    }

    /// Where the sparks are in a frame. Some are partly off the screen.
    pub fn moving(&self, frame: i32) -> impl Iterator<Item = Placement> {
        (0..self.sparks).map(move |spark| {
            let x = (spark * spark * 7 + frame * (1 + spark % 3)) % 326 - 4;
            let y = (spark * 53 + frame) % 241 - 2;
            (2, [x as i16, y as i16])
        })
    }
}

fn brick(size: [u32; 2], colour: [u8; 3]) -> Image {
    paint(size, colour, |_, _| true)
}

fn gem(size @ [width, height]: [u32; 2], colour: [u8; 3]) -> Image {
    paint(size, colour, |x, y| {
        x.abs_diff(width / 2) + y.abs_diff(height / 2) <= width / 2
    })
}

/// Darker to the right and downwards, so that a texel out of place shows.
fn paint(
    size @ [width, height]: [u32; 2],
    colour: [u8; 3],
    is_solid: impl Fn(u32, u32) -> bool,
) -> Image {
    let texels = (0..width * height).flat_map(|at| {
        let (x, y) = (at % width, at / width);
        let [red, green, blue] = colour.map(|full| full.saturating_sub((x % 23 + 2 * y) as u8));
        if is_solid(x, y) {
            [red, green, blue, 255]
        } else {
            [0; 4]
        }
    });
    Image {
        size,
        rgba: texels.collect(),
    }
}
