// Where the bytes of a region lie in its picture. They run like text: left to right, then down a line.

import { clamp } from "../base/numbers.js";

/** The part of a region that a picture shows: `length` bytes from `start`, over some lines. */
export class View {
  /**
   * @param {number} extent
   * @param {number} lines
   * @param {number} start
   * @param {number} length
   */
  constructor(extent, lines, start, length) {
    this.lines = lines;
    this.length = Math.min(length, extent);
    this.start = clamp(start, 0, extent - this.length);
    this.end = this.start + this.length;
  }

  /**
   * How many lines into the picture an offset is.
   * @param {number} offset
   */
  place(offset) {
    return clamp((offset - this.start) / this.length, 0, 1) * this.lines;
  }

  /**
   * Where an offset is, in shares of the picture's width and height.
   * @param {number} offset
   */
  point(offset) {
    const line = Math.min(Math.floor(this.place(offset)), this.lines - 1);
    return { x: this.place(offset) - line, y: line / this.lines };
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  offsetAt(x, y) {
    return this.start + ((clamp(Math.floor(y * this.lines), 0, this.lines - 1) + x) / this.lines) * this.length;
  }

  /**
   * Calls `visit` with the part of a span on each line that it crosses.
   * @param {{start: number, end: number}} span
   * @param {(line: number, left: number, right: number) => void} visit
   */
  eachPiece({ start, end }, visit) {
    const [from, to] = [this.place(start), this.place(end)];
    for (let line = Math.floor(from); line < to; line++) visit(line, Math.max(from - line, 0), Math.min(to - line, 1));
  }
}
