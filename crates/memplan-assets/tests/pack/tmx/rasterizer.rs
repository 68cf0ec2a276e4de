//! Packed maps against Tiled's own pictures of them. `.ci/tiled` runs these.

use std::process::Command;

use fastrand::Rng;

use super::{ENCODINGS, FLIP_DIAGONAL, FLIP_X, FLIP_Y, chunked_layer, layer, map};
use crate::support::{Art, Rgba, read_png, render, with_pack};

/// Tiles 1 to 12 are 8x8, with gaps, a colour for transparency and an animation. 13 to 16 are larger,
/// and offset. 17 and 19 are pictures of their own.
const TILESETS: &str = "<tileset firstgid='1' source='sets/ground.tsx'/>
<tileset firstgid='13' name='trees' tilewidth='12' tileheight='18' tilecount='4' columns='2' objectalignment='top'>
<tileoffset x='-2' y='3'/><image source='trees.png' width='24' height='36'/></tileset>
<tileset firstgid='17' name='props' tilewidth='24' tileheight='36' tilecount='2' columns='0'>
<tile id='0'><image source='rock.png' width='6' height='10'/></tile>
<tile id='2'><image source='trees.png' width='24' height='36'/></tile></tileset>\n";
const GROUND: &str = "<tileset name='ground' tilewidth='8' tileheight='8' margin='1' spacing='2' tilecount='12' columns='4'>
<image source='../ground.png' trans='ff00ff' width='43' height='30'/>
<tile id='3'><animation><frame tileid='5' duration='100'/><frame tileid='3' duration='100'/></animation></tile></tileset>";

const GRID: &str = "width='7' height='6' tilewidth='8' tileheight='8'";
const ALL_FLIPS: u32 = FLIP_X | FLIP_Y | FLIP_DIAGONAL;

struct Studio {
    art: Art,
    rng: Rng,
}

impl Studio {
    fn new() -> Self {
        let (art, mut rng) = (Art::new(), Rng::with_seed(18));
        for (name, width, height) in [
            ("ground.png", 43, 30),
            ("trees.png", 24, 36),
            ("rock.png", 6, 10),
        ] {
            art.png(name, width, height, |_, _| match rng.u32(..8) {
                0 => [0; 4],
                1 => [255, 0, 255, 255],
                _ => [rng.u8(..), rng.u8(..), rng.u8(..), 255],
            });
        }
        art.write("sets/ground.tsx", GROUND);
        Self { art, rng }
    }

    fn cells(&mut self, count: usize, flips: u32) -> Vec<u32> {
        let cell = |_| match self.rng.u32(1..30) {
            gid @ (..=17 | 19) => gid | self.rng.u32(..) & flips,
            _ => 0,
        };
        (0..count).map(cell).collect()
    }

    fn layer(&mut self, attributes: &str, flips: u32) -> String {
        layer(attributes, 7, &self.cells(7 * 6, flips), "csv")
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        let ran = (Command::new(program)
            .args(arguments)
            .current_dir(self.art.path("")))
        .env("QT_QPA_PLATFORM", "offscreen")
        .envs(
            ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"]
                .map(|name| (name, self.art.path(""))),
        )
        .output()
        .unwrap();
        assert!(
            ran.status.success(),
            "{program}: {}",
            String::from_utf8_lossy(&ran.stderr)
        );
    }

    fn write(&self, attributes: &str, layers: &str) {
        self.art
            .write("level.tmx", map(attributes, &format!("{TILESETS}{layers}")));
    }

    /// Gives the size of the packed map, and that of Tiled's picture, which grows to hold offset layers.
    fn compare(&self, case: &str, tolerance: u8) -> [(u32, u32); 2] {
        self.run(
            "tmxrasterizer",
            &["--no-smoothing", "level.tmx", "tiled.png"],
        );
        let (width, height, expected) = read_png(&self.art.path("tiled.png"));
        with_pack(self.art.build("level.tmx").unwrap().bytes(), |pack| {
            let image = pack.image("level").unwrap();
            let packed = render(pack, "level", 0);
            assert!(packed.iter().any(|&byte| byte > 0), "{case}");
            for (index, &ours) in (0..).zip(packed.as_chunks().0) {
                let (x, y) = (index % image.width, index / image.width);
                let theirs = expected.as_chunks().0[(y * width + x) as usize];
                assert!(
                    difference(ours, theirs) <= tolerance,
                    "{case}: {ours:?} for {theirs:?} at ({x}, {y})"
                );
            }
            [(image.width, image.height), (width, height)]
        })
    }

    fn assert_same(&self, case: &str) {
        let [ours, theirs] = self.compare(case, 0);
        assert_eq!(ours, theirs, "{case}");
    }
}

/// Qt blends premultiplied colours, so the fainter a pixel is, the less of its colour it keeps.
fn difference(one: Rgba, other: Rgba) -> u8 {
    let premultiplied = |pixel: Rgba, channel: usize| match channel {
        3 => pixel[3],
        _ => (u32::from(pixel[channel]) * u32::from(pixel[3]) / 255) as u8,
    };
    (0..4).fold(0, |most, channel| {
        most.max(premultiplied(one, channel).abs_diff(premultiplied(other, channel)))
    })
}

#[test]
#[ignore = "needs Tiled"]
fn each_encoding_as_tiled_writes_it() {
    let mut studio = Studio::new();
    for encoding in ENCODINGS {
        let finite = layer("", 7, &studio.cells(7 * 6, ALL_FLIPS), encoding);
        let chunks = chunked_layer(
            &[(-16, 0), (3, -5)],
            &studio.cells(4 * 4, ALL_FLIPS),
            encoding,
        );
        for (infinite, layers) in [finite, chunks].iter().enumerate() {
            studio.write(
                &format!("orientation='orthogonal' {GRID} infinite='{infinite}'"),
                layers,
            );
            studio.run("tiled", &["--export-map", "tmx", "level.tmx", "level.tmx"]);
            let saved = std::fs::read_to_string(studio.art.path("level.tmx")).unwrap();
            let sign = if encoding == "xml" {
                "<tile gid="
            } else {
                encoding
            };
            assert!(
                saved.contains("tiledversion") && saved.contains(sign),
                "{saved}"
            );
            studio.assert_same(&saved);
        }
    }
}

#[test]
#[ignore = "needs Tiled"]
fn each_orientation_and_order() {
    let mut studio = Studio::new();
    let orders = ["right-down", "right-up", "left-down", "left-up"];
    let mut shapes = Vec::from(orders.map(|order| {
        (
            format!("orientation='orthogonal' renderorder='{order}'"),
            ALL_FLIPS,
        )
    }));
    shapes.push(("orientation='isometric'".into(), ALL_FLIPS));
    for (axis, index) in [("x", "odd"), ("x", "even"), ("y", "odd"), ("y", "even")] {
        let stagger = format!("staggeraxis='{axis}' staggerindex='{index}'");
        shapes.push((format!("orientation='staggered' {stagger}"), ALL_FLIPS));
        shapes.push((
            format!("orientation='hexagonal' hexsidelength='4' {stagger}"),
            FLIP_X | FLIP_Y,
        ));
    }
    for (shape, flips) in shapes {
        let finite = studio.layer("", flips)
            + &studio.layer("visible='0'", flips)
            + &studio.layer("", flips);
        let chunks = chunked_layer(&[(-7, 2), (3, -9)], &studio.cells(5 * 5, flips), "csv");
        // Tiled 1.8 frames an infinite isometric map off centre, by the height that it no longer has.
        for (infinite, height, layers) in [(0, 6, &finite), (1, 0, &chunks)] {
            let attributes = format!(
                "{shape} width='7' height='{height}' tilewidth='12' tileheight='8' infinite='{infinite}'"
            );
            studio.write(&attributes, layers);
            studio.assert_same(&attributes);
        }
    }
}

#[test]
#[ignore = "needs Tiled"]
fn objects_that_are_tiles() {
    let studio = Studio::new();
    let objects = format!(
        "<object gid='2' x='10' y='22' width='8' height='8'/>
        <object gid='{}' x='12' y='18' width='24' height='16'/>
        <object gid='17' x='30' y='20' width='6' height='10' rotation='90'/>
        <object gid='{}' x='36' y='26' width='12' height='18' rotation='180'/>
        <object gid='14' x='20' y='24'/>
        <object gid='19' x='20' y='40' visible='0'/>",
        FLIP_X | 5,
        FLIP_Y | 13
    );
    for (orientation, order) in [
        ("orthogonal", "topdown"),
        ("orthogonal", "index"),
        ("isometric", "topdown"),
    ] {
        let layer = format!("<objectgroup draworder='{order}'>{objects}</objectgroup>");
        studio.write(&format!("orientation='{orientation}' {GRID}"), &layer);
        studio.assert_same(&format!("{orientation} {order}"));
    }
}

#[test]
#[ignore = "needs Tiled"]
fn groups_pictures_opacity_and_tint() {
    let mut studio = Studio::new();
    let picture = |attributes| {
        format!(
            "<imagelayer {attributes}><image source='rock.png' trans='ff00ff' width='6' height='10'/></imagelayer>"
        )
    };
    let solid = format!(
        "{}<group offsetx='3' offsety='1'>{}{}</group>",
        picture("repeatx='1' offsetx='2' offsety='9'"),
        studio.layer("offsetx='2' offsety='0'", ALL_FLIPS),
        picture("x='1' y='20'"),
    );
    let faint = format!(
        "{}<group opacity='0.8' tintcolor='#ffc080'>{}</group>",
        studio.layer("opacity='0.5'", ALL_FLIPS),
        studio.layer("opacity='0.75' tintcolor='#c080ffff'", ALL_FLIPS),
    );
    for (layers, tolerance) in [(solid, 0), (faint, 4)] {
        studio.write(&format!("orientation='orthogonal' {GRID}"), &layers);
        assert_eq!(studio.compare(&layers, tolerance)[0], (56, 48));
    }
}
