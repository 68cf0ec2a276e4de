//! Drawing a map's layers, as Tiled shows them.

use std::array;
use std::ops::Range;

use tiled::{
    ChunkData, DrawOrder, FillMode, Layer, LayerTile, LayerType, Map, ObjectAlignment, ObjectLayer,
    ObjectShape, TileLayer, TileRenderSize, Tileset,
};

use super::canvas::{Canvas, Placement, Style};
use super::geometry::Geometry;
use super::tileset::{Pictures, Tile};
use crate::build::BuildError;
use crate::build::error::ensure;
use crate::build::pixels::Pixels;

/// A layer, with what it takes from the groups that it is in.
struct Listed<'map> {
    layer: Layer<'map>,
    /// The names of its groups and its own, joined by `/`.
    path: String,
    style: Style,
    shown: bool,
}

struct Painter<'a> {
    canvas: Canvas,
    geometry: Geometry,
    pictures: Pictures<'a>,
}

pub(super) fn draw(
    map: &Map,
    chosen: &[String],
    pictures: Pictures<'_>,
) -> Result<Pixels, BuildError> {
    let mut layers = Vec::new();
    for layer in map.layers() {
        list(layer, None, chosen, &mut layers);
    }
    for name in chosen {
        ensure!(
            layers.iter().any(|listed| listed.is_called(name)),
            "it has no layer `{name}`, only `{}`",
            Vec::from_iter(layers.iter().map(|listed| &*listed.path)).join("`, `")
        );
    }
    let geometry = Geometry::of(map)?;
    let (corner, size) = geometry.bounds(&extent(map, &layers));
    let [width, height] = size.map(|side| side.clamp(0, u32::MAX.into()) as u32);
    let canvas = Canvas {
        pixels: Pixels::transparent(width, height)?,
        corner: corner.map(|along| along as f64),
    };
    let mut painter = Painter {
        canvas,
        geometry,
        pictures,
    };
    for listed in layers.iter().filter(|listed| listed.shown) {
        (painter.layer(listed))
            .map_err(|error| error.at(format_args!("layer `{}`", listed.path)))?;
    }
    Ok(painter.canvas.pixels)
}

/// Appends a layer and those in it, from the bottom up.
fn list<'map>(
    layer: Layer<'map>,
    group: Option<usize>,
    chosen: &[String],
    layers: &mut Vec<Listed<'map>>,
) {
    let tint = (layer.tint_color).map_or([255; 4], |tint| {
        [tint.red, tint.green, tint.blue, tint.alpha]
    });
    let mut style = Style {
        offset: [layer.offset_x, layer.offset_y].map(f64::from),
        tint: tint.map(|channel| f32::from(channel) / 255.0),
    };
    style.tint[3] *= layer.opacity;
    let (mut path, mut may_show) = (layer.name.clone(), chosen.is_empty());
    if let Some(group) = group.map(|index| &layers[index]) {
        style.offset = array::from_fn(|axis| style.offset[axis] + group.style.offset[axis]);
        style.tint = array::from_fn(|channel| style.tint[channel] * group.style.tint[channel]);
        (path, may_show) = (format!("{}/{path}", group.path), group.shown);
    }
    let mut listed = Listed {
        layer,
        path,
        style,
        shown: may_show && layer.visible,
    };
    listed.shown |= chosen.iter().any(|name| listed.is_called(name));
    let index = layers.len();
    layers.push(listed);
    for inner in layer
        .as_group_layer()
        .iter()
        .flat_map(|group| group.layers())
    {
        list(inner, Some(index), chosen, layers);
    }
}

impl Listed<'_> {
    fn is_called(&self, name: &str) -> bool {
        name == self.path || name == self.layer.name
    }
}

/// The columns and rows to draw. Hidden layers count, so that any choice of layers lines up.
fn extent(map: &Map, layers: &[Listed<'_>]) -> [Range<i64>; 2] {
    if !map.infinite() {
        return [map.width, map.height].map(|cells| 0..cells.into());
    }
    let tile_layers = layers
        .iter()
        .filter_map(|listed| listed.layer.as_tile_layer());
    let used: Vec<_> = tile_layers
        .flat_map(|layer| cells(&layer))
        .map(|(cell, _)| cell)
        .collect();
    let chunk = [ChunkData::WIDTH, ChunkData::HEIGHT].map(i64::from);
    array::from_fn(|axis| {
        let starts = used
            .iter()
            .map(|cell| cell[axis] - cell[axis].rem_euclid(chunk[axis]));
        let ends = starts.clone().min().zip(starts.max());
        ends.map_or(0..1, |(first, last)| first..last + chunk[axis])
    })
}

/// The cells that hold a tile, in no order.
fn cells<'map>(layer: &TileLayer<'map>) -> Vec<([i64; 2], LayerTile<'map>)> {
    let (width, height) = (
        layer.width().unwrap_or(ChunkData::WIDTH) as i32,
        layer.height().unwrap_or(ChunkData::HEIGHT) as i32,
    );
    let chunks = match layer {
        TileLayer::Finite(_) => vec![(0, 0)],
        TileLayer::Infinite(layer) => layer.chunks().map(|(position, _)| position).collect(),
    };
    let positions = chunks.into_iter().flat_map(|(across, down)| {
        (0..width * height)
            .map(move |cell| (across * width + cell % width, down * height + cell / width))
    });
    positions
        .filter_map(|(x, y)| Some(([x.into(), y.into()], layer.get_tile(x, y)?)))
        .collect()
}

impl Painter<'_> {
    fn layer(&mut self, &Listed { layer, style, .. }: &Listed<'_>) -> Result<(), BuildError> {
        ensure!(
            layer.blend_mode == "normal",
            "its blend mode is `{}`, and only `normal` is drawn; leave it out with `layers`",
            layer.blend_mode
        );
        match layer.layer_type() {
            LayerType::Tiles(tiles) => self.tiles(&tiles, style)?,
            LayerType::Objects(objects) => self.objects(objects, style)?,
            LayerType::Image(layer) => {
                if let Some(image) = &layer.image {
                    let picture = self.pictures.get(image)?;
                    self.canvas
                        .draw_picture(&picture, [layer.repeat_x, layer.repeat_y], style);
                }
            }
            LayerType::Group(_) => {}
        }
        Ok(())
    }

    fn tiles(&mut self, layer: &TileLayer<'_>, style: Style) -> Result<(), BuildError> {
        let mut cells = cells(layer);
        cells.sort_by_key(|&(cell, _)| {
            (self.geometry.drawing_order(self.geometry.foot(cell)), cell)
        });
        for (cell, used) in cells {
            let tileset = used.get_tileset();
            let tile = (self.still(tileset, used.id()))
                .map_err(|error| error.at(format_args!("cell ({}, {})", cell[0], cell[1])))?;
            let size = match tileset.tile_render_size {
                TileRenderSize::Tile => own_size(&tile),
                TileRenderSize::Grid => self.geometry.cell.map(|side| side as f64),
            };
            let foot = self.geometry.foot(cell).map(|along| along as f64);
            let placement = place(
                &tile,
                tileset,
                foot,
                size,
                [used.flip_h, used.flip_v, used.flip_d],
            );
            self.canvas.draw_tile(&tile, &placement, style);
        }
        Ok(())
    }

    /// Draws the objects that are tiles. Shapes and text are notes for the game, not art.
    fn objects(&mut self, layer: ObjectLayer<'_>, style: Style) -> Result<(), BuildError> {
        let mut objects: Vec<_> = layer.objects().filter(|object| object.visible).collect();
        if layer.draw_order == DrawOrder::TopDown {
            objects.sort_by(|one, other| one.y.total_cmp(&other.y));
        }
        for object in objects {
            let (Some(used), &ObjectShape::Rect { width, height }) =
                (object.get_tile(), &object.shape)
            else {
                continue;
            };
            let tileset = used.get_tileset();
            let tile = (self.still(tileset, used.id()))
                .map_err(|error| error.at(format_args!("object {}", object.id())))?;
            let stated = [width, height].map(f64::from);
            let size = array::from_fn(|axis| {
                if stated[axis] == 0.0 {
                    own_size(&tile)[axis]
                } else {
                    stated[axis]
                }
            });
            let position = self
                .geometry
                .object_position(object.x.into(), object.y.into());
            let anchor = anchor(tileset.object_alignment).unwrap_or(self.geometry.object_anchor());
            let foot = [
                position[0] - anchor[0] * size[0],
                position[1] + (1.0 - anchor[1]) * size[1],
            ];
            let placement = place(
                &tile,
                tileset,
                foot,
                size,
                [used.flip_h, used.flip_v, used.flip_d],
            );
            let mut style = style;
            style.tint[3] *= object.opacity;
            self.canvas.draw_tile(
                &tile,
                &placement.turned(object.rotation.into(), position),
                style,
            );
        }
        Ok(())
    }

    /// An animated tile shows its first frame.
    fn still(&mut self, tileset: &Tileset, id: u32) -> Result<Tile, BuildError> {
        let first = tileset
            .get_tile(id)
            .and_then(|tile| Some(tile.animation.as_ref()?.first()?.tile_id));
        self.pictures.tile(tileset, first.unwrap_or(id))
    }
}

fn own_size(tile: &Tile) -> [f64; 2] {
    [tile.area.width, tile.area.height].map(f64::from)
}

/// Fits a tile to a box of `size` whose bottom left corner is `foot`. A diagonal flip swaps the
/// sides of the box, and comes before the other two.
fn place(
    tile: &Tile,
    tileset: &Tileset,
    foot: [f64; 2],
    mut size: [f64; 2],
    [horizontal, vertical, diagonal]: [bool; 3],
) -> Placement {
    let mut scale = array::from_fn(|axis| size[axis] / own_size(tile)[axis]);
    if tileset.fill_mode == FillMode::PreserveAspectFit {
        scale = [f64::min(scale[0], scale[1]); 2];
    }
    let (mut right, mut down) = ([scale[0], 0.0], [0.0, scale[1]]);
    if diagonal {
        [&mut size, &mut right, &mut down]
            .into_iter()
            .for_each(|pair| pair.reverse());
    }
    let flip = |[x, y]: [f64; 2]| {
        [
            if horizontal { -x } else { x },
            if vertical { -y } else { y },
        ]
    };
    Placement {
        middle: [
            foot[0] + size[0] / 2.0 + f64::from(tileset.offset_x) * scale[0],
            foot[1] - size[1] / 2.0 + f64::from(tileset.offset_y) * scale[1],
        ],
        right: flip(right),
        down: flip(down),
    }
}

fn anchor(alignment: ObjectAlignment) -> Option<[f64; 2]> {
    Some(match alignment {
        ObjectAlignment::Unspecified => return None,
        ObjectAlignment::TopLeft => [0.0, 0.0],
        ObjectAlignment::Top => [0.5, 0.0],
        ObjectAlignment::TopRight => [1.0, 0.0],
        ObjectAlignment::Left => [0.0, 0.5],
        ObjectAlignment::Center => [0.5, 0.5],
        ObjectAlignment::Right => [1.0, 0.5],
        ObjectAlignment::BottomLeft => [0.0, 1.0],
        ObjectAlignment::Bottom => [0.5, 1.0],
        ObjectAlignment::BottomRight => [1.0, 1.0],
    })
}
