// Usage: node test.mjs MODULE.wasm

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const HEAP = 256 * 1024;
const compiled = new WebAssembly.Module(readFileSync(process.argv[2]));

/** A fresh instance, and a function that gives all that it has printed. */
function start() {
  const lines = [];
  const print_line = (text, len) => lines.push(Buffer.from(wasm.memory.buffer, text, len).toString());
  const wasm = new WebAssembly.Instance(compiled, { host: { print_line } }).exports;
  wasm.start();
  return [wasm, () => lines.join("\n")];
}

test("collections give the right answers, and the module's memory does not grow", () => {
  const [wasm] = start();
  const [used, size] = [wasm.heap_used(), wasm.memory.buffer.byteLength];
  for (let modulus = 1; modulus < 1200; modulus += 13) {
    const squares = new Set(Array.from({ length: modulus }, (_, root) => (root * root) % modulus));
    assert.equal(wasm.count_squares(modulus), squares.size);
  }
  assert.deepEqual([wasm.heap_used(), wasm.memory.buffer.byteLength], [used, size]);
  wasm.hoard(4096);
  assert.equal(wasm.heap_used(), used + 4096);
});

test("the report shows an arena's peak", () => {
  const [wasm, printed] = start();
  assert.equal(wasm.count_primes(10_000), 1229);
  wasm.report();
  assert.match(printed(), /^frame +arena .* 16,384 +0 +10,000 /m);
});

test("a full heap is reported, and stays usable", () => {
  const [wasm, printed] = start();
  wasm.hoard(HEAP / 2);
  assert.ok(!wasm.can_reserve(HEAP / 2 + 1));
  assert.match(printed(), /^region `heap` is full: .* asked for 131,073 B/);
  assert.ok(wasm.can_reserve(HEAP / 4));
});

test("a heap with no room for the message is reported before the module traps", () => {
  const [wasm, printed] = start();
  assert.throws(() => {
    for (let bytes = 0; bytes <= HEAP; bytes += 128) wasm.hoard(128);
  }, WebAssembly.RuntimeError);
  assert.match(printed(), /^region `heap` is full: .* asked for 128 B/);
});

test("a blown budget names its line", () => {
  const [wasm, printed] = start();
  assert.throws(() => wasm.count_primes(16_385), WebAssembly.RuntimeError);
  assert.match(printed(), /^region `frame` is full: wasm\/src\/lib\.rs:\d+ asked for 16,385 B/);
  assert.match(printed(), /^panicked at wasm\/src\/lib\.rs/m);
});
