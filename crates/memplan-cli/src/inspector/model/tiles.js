// The pixels of a tile, from the text that a capture has for it.

/** The width and height of a tile. */
export const TILE = 8;

/** @param {string} text a tile that the command has validated */
export function decodeTile(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const bits = Math.ceil(Math.log2(bytes[0]));
  const indices = bytes.subarray(1 + 4 * bytes[0]);
  const image = new ImageData(TILE, TILE);
  for (let pixel = 0; pixel < TILE * TILE; pixel++) {
    let index = 0;
    for (let at = pixel * bits; at < (pixel + 1) * bits; at++)
      index = 2 * index + ((indices[at >> 3] >> (~at & 7)) & 1);
    for (let channel = 0; channel < 4; channel++) image.data[4 * pixel + channel] = bytes[1 + 4 * index + channel];
  }
  return image;
}
