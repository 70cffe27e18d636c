// How files lie in IndexedDB: a record for each file, and its bytes in chunks.

/**
 * A file or folder. One with no path was removed while it was open.
 * @typedef {{id: number, path: string | null, folder: boolean, size: number, changed: number}} FileRecord
 */

/**
 * What a commit does to one file. With no record it drops the file. Otherwise it
 * drops the chunks from an index on, and then puts some. An empty chunk is not stored.
 * @typedef {{id: number, record?: FileRecord, dropFrom: number, chunks: Map<number, Uint8Array>}} Change
 */

const VERSION = 1;

export class Database {
  #db;
  /** @type {Set<(error: Error) => void>} */
  #waiting = new Set();

  /** @param {IDBDatabase} db */
  constructor(db) {
    this.#db = db;
    db.onversionchange = () => db.close(); // the player is clearing the site's data
    // A transaction that began while the browser was taking the database away never ends.
    db.onclose = () => this.#waiting.forEach((fail) => fail(new Error("the site's data has been deleted")));
  }

  /** @param {string} name */
  static async open(name) {
    const request = indexedDB.open(name, VERSION);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("files", { keyPath: "id" });
      request.result.createObjectStore("chunks");
    };
    return new Database(await result(request));
  }

  /** @returns {Promise<FileRecord[]>} */
  files() {
    return result(this.#db.transaction("files").objectStore("files").getAll());
  }

  /**
   * Returns the chunks that a file has in [from, to), by index.
   * @param {number} id
   * @param {number} from
   * @param {number} to
   * @returns {Promise<Map<number, Uint8Array>>}
   */
  async chunks(id, from, to) {
    const request = this.#db
      .transaction("chunks")
      .objectStore("chunks")
      .getAll(span(id, from, to));
    return new Map(await this.#unlessClosed(result(request)));
  }

  /**
   * Makes all the changes or none, and returns once the browser has them on disk.
   * @param {Change[]} changes
   * @returns {Promise<void>}
   */
  commit(changes) {
    /** @type {Promise<void>} */
    const done = new Promise((resolve, reject) => {
      const tx = this.#db.transaction(["files", "chunks"], "readwrite", { durability: "strict" });
      tx.oncomplete = () => resolve();
      tx.onabort = () => reject(tx.error ?? new DOMException("The browser gave up a write.", "AbortError"));
      const [files, chunks] = [tx.objectStore("files"), tx.objectStore("chunks")];
      for (const change of changes) {
        if (change.record) files.put(change.record);
        else files.delete(change.id);
        chunks.delete(span(change.id, change.dropFrom, Infinity));
        for (const [index, bytes] of change.chunks) {
          if (bytes.length) chunks.put([index, bytes], [change.id, index]);
          else chunks.delete([change.id, index]);
        }
      }
      tx.commit(); // or it would wait for this tab, which may be closing
    });
    return this.#unlessClosed(done);
  }

  /**
   * @template T
   * @param {Promise<T>} work
   * @returns {Promise<T>}
   */
  #unlessClosed(work) {
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      work.then(resolve, reject).finally(() => this.#waiting.delete(reject));
    });
  }
}

/**
 * @param {number} id
 * @param {number} from
 * @param {number} to
 */
function span(id, from, to) {
  return IDBKeyRange.bound([id, from], [id, to], false, true);
}

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
