// The bytes of one file. Only what is not yet committed stays in memory, and a cache of fixed size.

/** @import { Change, Database, FileRecord } from "./database.js" */

const CHUNK = 16 << 10;
const READ_AHEAD = 16; // chunks
const CACHED = 256; // chunks, of all files together

/** @type {Uint8Array} */
const EMPTY = new Uint8Array();

/** Committed chunks, from the least recently used. */
export class Cache {
  /** @type {Map<string, Uint8Array>} */
  #chunks = new Map();

  /**
   * @param {number} id
   * @param {number} index
   */
  get(id, index) {
    const chunk = this.#chunks.get(`${id}/${index}`);
    if (chunk) this.set(id, index, chunk);
    return chunk;
  }

  /**
   * @param {number} id
   * @param {number} index
   * @param {Uint8Array} chunk
   */
  set(id, index, chunk) {
    this.#chunks.delete(`${id}/${index}`);
    this.#chunks.set(`${id}/${index}`, chunk);
    if (this.#chunks.size > CACHED) this.#chunks.delete(this.#chunks.keys().next().value ?? "");
  }

  clear() {
    this.#chunks.clear();
  }
}

/**
 * A file or folder. Its reads, writes and truncations must take turns: see inTurn. A commit need not.
 * A chunk is never changed once it is made, and leaves out the zeros at its end.
 */
export class File {
  /** How often it is open. */
  opened = 0;

  #db;
  #cache;
  /** @type {Map<number, Uint8Array>} */
  #uncommitted = new Map();
  /** The database's chunks from this index on are not the file's. */
  #stored;
  /** The fewest chunks that the file has had since the last commit began. */
  #fewest = Infinity;
  /** @type {Promise<unknown>} */
  #turn = Promise.resolve();

  /**
   * @param {FileRecord} record
   * @param {Database} db
   * @param {Cache} cache
   */
  constructor(record, db, cache) {
    this.record = record;
    this.#db = db;
    this.#cache = cache;
    this.#stored = chunksIn(record.size);
  }

  /** About how many bytes wait for a commit. */
  get backlog() {
    return this.#uncommitted.size * CHUNK;
  }

  /**
   * Runs work once all that was handed in before it has ended.
   * @template T
   * @param {() => T | Promise<T>} work
   */
  inTurn(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /**
   * Fills a buffer as far as the file goes, and returns how far that is.
   * @param {Uint8Array} buffer
   * @param {number} at
   */
  async read(buffer, at) {
    const end = Math.min(at + buffer.length, this.record.size);
    for (const { index, from, to, offset } of pieces(at, end)) {
      const chunk = this.#known(index) ?? (await this.#fetch(index));
      buffer.fill(0, offset, offset + to - from).set(chunk.subarray(from, to), offset);
    }
    return Math.max(end - at, 0);
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  async write(bytes, at) {
    /** @type {[number, Uint8Array][]} */
    const written = [];
    for (const { index, from, to, offset } of pieces(at, at + bytes.length)) {
      const old = this.#known(index) ?? (await this.#fetch(index));
      const whole = new Uint8Array(Math.max(old.length, to));
      whole.set(old);
      whole.set(bytes.subarray(offset, offset + to - from), from);
      const chunk = trimmed(whole);
      if (chunk.length || old.length) written.push([index, chunk]);
    }
    for (const [index, chunk] of written) this.#uncommitted.set(index, chunk); // a commit gets all of a write, or none
    this.#resize(Math.max(this.record.size, at + bytes.length));
  }

  /** @param {number} size */
  async truncate(size) {
    if (size < this.record.size) {
      const count = chunksIn(size);
      if (size % CHUNK) {
        const last = this.#known(count - 1) ?? (await this.#fetch(count - 1));
        this.#uncommitted.set(count - 1, trimmed(last.subarray(0, size % CHUNK)));
      }
      for (const index of this.#uncommitted.keys()) if (index >= count) this.#uncommitted.delete(index);
      this.#stored = Math.min(this.#stored, count);
      this.#fewest = Math.min(this.#fewest, count);
      this.#cache.clear();
    }
    this.#resize(size);
  }

  /**
   * Returns what would commit the file as it is now. One commit must end before the next begins.
   * @returns {Change}
   */
  beginCommit() {
    const { id, path, size } = this.record;
    if (path === null && !this.opened) return { id, dropFrom: 0, chunks: new Map() };
    this.#fewest = chunksIn(size);
    return { id, record: { ...this.record }, dropFrom: this.#stored, chunks: new Map(this.#uncommitted) };
  }

  /** @param {Change} change */
  committed(change) {
    this.#stored = this.#fewest;
    for (const [index, chunk] of change.chunks) {
      if (this.#uncommitted.get(index) !== chunk) continue;
      this.#uncommitted.delete(index);
      this.#cache.set(change.id, index, chunk);
    }
  }

  /** @param {number} size */
  #resize(size) {
    this.record.size = size;
    this.record.changed = Date.now();
  }

  /** @param {number} index */
  #known(index) {
    return this.#uncommitted.get(index) ?? (index < this.#stored ? this.#cache.get(this.record.id, index) : EMPTY);
  }

  /**
   * Reads a chunk, and the unknown ones that follow it. No commit that ends meanwhile can change those.
   * @param {number} first
   */
  async #fetch(first) {
    let end = first + 1;
    while (end < first + READ_AHEAD && !this.#known(end)) end++;
    const found = await this.#db.chunks(this.record.id, first, end);
    for (let index = first; index < end; index++) this.#cache.set(this.record.id, index, found.get(index) ?? EMPTY);
    return found.get(first) ?? EMPTY;
  }
}

/** @param {number} size */
function chunksIn(size) {
  return Math.ceil(size / CHUNK);
}

/**
 * Cuts a span of a file at its chunks. Each piece is [from, to) of a chunk, and lies at offset in the span.
 * @param {number} start
 * @param {number} end
 */
function* pieces(start, end) {
  for (let at = start; at < end; at += CHUNK - (at % CHUNK)) {
    const from = at % CHUNK;
    yield { index: Math.floor(at / CHUNK), from, to: Math.min(from + end - at, CHUNK), offset: at - start };
  }
}

/** @param {Uint8Array} bytes */
function trimmed(bytes) {
  let end = bytes.length;
  while (end > 0 && bytes[end - 1] === 0) end--;
  return bytes.slice(0, end);
}
