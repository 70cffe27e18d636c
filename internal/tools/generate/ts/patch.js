// Applies a watch's patches: VCDIFF (RFC 3284) as far as the host writes it, compressed with DEFLATE.

import { inflateSync } from "fflate";

/** The file's header, and the indicator of its one window. */
const opening = 6;

/** From the default code table. A short size is part of an instruction's code, and any other follows it. */
const codeAdd = 1;
const codeCopy = 35;
const minCopy = 4;

/**
 * @param {Uint8Array} was
 * @param {Uint8Array} patch
 */
export function applyPatch(was, patch) {
  const file = new Reader(inflateSync(patch));
  file.take(opening);
  if (file.int() !== was.length) throw new Error("the host's patch is to another answer");
  const [, , size, , ...lengths] = Array.from({ length: 7 }, () => file.int());
  const [data, instructions, addresses] = lengths.map((length) => new Reader(file.take(length)));

  const now = new Uint8Array(size);
  for (let done = 0, run; done < size; done += run.length) {
    const code = instructions.int();
    if (code < codeCopy) {
      run = data.take(code - codeAdd || instructions.int());
    } else {
      const source = new Reader(was);
      source.take(was.length + done - addresses.int());
      run = source.take(code === codeCopy ? instructions.int() : code - codeCopy + minCopy - 1);
    }
    now.set(run, done);
  }
  return now;
}

class Reader {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  /** @param {number} length */
  take(length) {
    if (length < 0 || this.#at + length > this.#bytes.length) throw new Error("the host's patch is malformed");
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  /** Reads a number in base 128, whose highest digit is first. */
  int() {
    for (let n = 0; ; ) {
      const [digit] = this.take(1);
      n = n * 128 + (digit & 127);
      if (digit < 128) return n;
    }
  }
}
