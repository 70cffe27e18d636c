// Downloads the game's program, and runs it.

import { serveFiles } from "./syscalls.js";
import { unpack } from "./unpack.js";

/** @import { Volume } from "./volume.js" */

/** How much of the end of its output a run keeps, in characters. */
const KEPT_OUTPUT = 16 << 10;

/**
 * Fetches a packed program, and compiles it.
 * @param {string} url
 * @param {(bytes: number) => void} progress
 */
export async function download(url, progress) {
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  let bytes = 0;
  const counter = new TransformStream({
    transform(chunk, next) {
      progress((bytes += chunk.length));
      next.enqueue(chunk);
    },
  });
  const streams = response.body
    .pipeThrough(counter)
    .pipeThrough(new DecompressionStream("gzip"))
    .pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(unpack(await new Response(streams).arrayBuffer()));
}

/**
 * Runs a program until it ends or dies, and commits what it has written.
 * @param {WebAssembly.Module} program
 * @param {Volume} volume
 * @returns {Promise<{failed: boolean, output: string}>}
 */
export async function run(program, volume) {
  const go = new Go();
  go.env = { HOME: "/" };
  const instance = await WebAssembly.instantiate(program, go.importObject);
  const output = new Output();
  const cleanUp = serveFiles(volume, /** @type {WebAssembly.Memory} */ (instance.exports.mem), (bytes) => output.add(bytes));
  const listening = new AbortController();
  /** @type {boolean} */
  const failed = await new Promise((resolve) => {
    // The browser ends a stack overflow itself, so Go reports nothing.
    const died = (/** @type {unknown} */ error) => {
      if (!isFatal(error)) return;
      go.exited = true;
      output.add(new TextEncoder().encode(`fatal error: ${error}\n`));
      resolve(true);
    };
    addEventListener("error", (event) => died(event.error), { signal: listening.signal });
    addEventListener("unhandledrejection", (event) => died(event.reason), { signal: listening.signal });
    go.exit = (status) => resolve(status !== 0);
    go.run(instance);
  });
  listening.abort();
  await cleanUp().catch(() => {}); // the volume has told of it
  return { failed, output: output.last };
}

/** @param {unknown} error */
function isFatal(error) {
  if (error instanceof WebAssembly.RuntimeError) return true;
  return error instanceof Error && /call stack|too much recursion/.test(error.message);
}

/** A program's output, which goes to the console line by line. */
class Output {
  last = "";
  #line = "";
  #decoder = new TextDecoder();

  /** @param {Uint8Array} bytes */
  add(bytes) {
    const text = this.#decoder.decode(bytes, { stream: true });
    this.last = (this.last + text).slice(-KEPT_OUTPUT);
    const lines = (this.#line + text).split("\n");
    this.#line = (lines.pop() ?? "").slice(-KEPT_OUTPUT);
    if (lines.length) console.log(lines.join("\n"));
  }
}
