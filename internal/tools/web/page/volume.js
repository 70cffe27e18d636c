// A game's files and folders, and when they are committed to the database.

import { Database } from "./database.js";
import { Cache, File } from "./file.js";

/** @import { FileRecord } from "./database.js" */

/** What nobody syncs is committed after this many milliseconds, */
const WRITE_BACK = 250;
/** or once a file has this many bytes of it. */
const MAX_BACKLOG = 4 << 20;

/** An error as Go's package syscall reads it. */
export class Errno extends Error {
  /** @param {string} code */
  constructor(code) {
    super(code);
    this.code = code;
  }
}

/**
 * Paths are absolute and clean. Every commit takes all changes of name so far, with
 * the contents of those files. So a crash never leaves a name on a part of a file.
 */
export class Volume {
  /**
   * Is told of each failure of the database.
   * @type {(error: unknown) => void}
   */
  onTrouble = () => {};
  /** Is told of each commit of contents after which no file is left of those that have failed. */
  onWhole = () => {};

  #db;
  #cache = new Cache();
  /** @type {Map<string, File>} */
  #files = new Map();
  #lastID = 0;
  /** @type {Set<File>} */
  #changed = new Set();
  /** @type {Set<File>} */
  #failed = new Set();
  /** @type {Set<File>} */
  #renamed = new Set();
  /** @type {Promise<unknown>} */
  #commits = Promise.resolve();
  #timer = 0;

  /**
   * @param {Database} db
   * @param {FileRecord[]} records
   */
  constructor(db, records) {
    this.#db = db;
    for (const record of [{ id: 0, path: "/", folder: true, size: 0, changed: 0 }, ...records]) {
      const file = new File(record, db, this.#cache);
      if (record.path === null) this.#renamed.add(file);
      else this.#files.set(record.path, file);
      this.#lastID = Math.max(this.#lastID, record.id);
    }
  }

  /** @param {string} name */
  static async open(name) {
    const db = await Database.open(name);
    return new Volume(db, await db.files());
  }

  /** @param {string} path */
  has(path) {
    return this.#files.has(path);
  }

  /** @param {string} path */
  find(path) {
    const file = this.#files.get(path);
    if (file) return file;
    this.#checkFolder(parentOf(path));
    throw new Errno("ENOENT");
  }

  /** @param {string} folder */
  list(folder) {
    this.#checkFolder(folder);
    const inside = [...this.#files.keys()].filter((path) => path !== "/" && parentOf(path) === folder);
    return inside.map((path) => path.slice(path.lastIndexOf("/") + 1));
  }

  /**
   * @param {string} path
   * @param {boolean} folder
   */
  create(path, folder) {
    this.#checkFolder(parentOf(path));
    if (this.has(path)) throw new Errno("EEXIST");
    const file = new File({ id: ++this.#lastID, path, folder, size: 0, changed: Date.now() }, this.#db, this.#cache);
    this.#files.set(path, file);
    this.#note(folder ? this.#renamed : this.#changed, file);
    return file;
  }

  /**
   * Moves a file, but no folder.
   * @param {string} from
   * @param {string} to
   */
  rename(from, to) {
    const [file, replaced] = [this.find(from), this.#files.get(to)];
    this.#checkFolder(parentOf(to));
    if (file.record.folder || replaced?.record.folder) throw new Errno("EISDIR");
    if (replaced && replaced !== file) this.#name(replaced, null);
    this.#name(file, to);
  }

  /**
   * @param {string} path
   * @param {boolean} folder
   */
  async remove(path, folder) {
    const file = this.find(path);
    if (file.record.folder !== folder) throw new Errno(folder ? "ENOTDIR" : "EISDIR");
    if (folder && (path === "/" || this.list(path).length)) throw new Errno("ENOTEMPTY");
    this.#name(file, null);
    this.#commit([]).catch(() => {}); // by itself, since storage that is full takes only a commit that adds nothing
  }

  /**
   * Lets go of a file that was open.
   * @param {File} file
   */
  close(file) {
    if (--file.opened === 0 && file.record.path === null) this.#note(this.#renamed, file);
  }

  /**
   * Changes a file's contents in its turn.
   * @param {File} file
   * @param {() => Promise<void>} edit
   */
  change(file, edit) {
    return file.inTurn(async () => {
      if (file.backlog > MAX_BACKLOG) await this.#commit([file]);
      await edit();
      this.#note(this.#changed, file);
    });
  }

  /**
   * Returns once the browser has committed a file, and every change of name.
   * @param {File} file
   */
  async sync(file) {
    await file.inTurn(() => {});
    await this.#commit([file]);
  }

  /** Is sync for every file at once. */
  async syncAll() {
    await Promise.all([...this.#files.values()].map((file) => file.inTurn(() => {})));
    await this.#commit(this.#changed);
  }

  /** @param {string} path */
  #checkFolder(path) {
    if (!this.find(path).record.folder) throw new Errno("ENOTDIR");
  }

  /**
   * @param {File} file
   * @param {string | null} path
   */
  #name(file, path) {
    this.#files.delete(file.record.path ?? "");
    if (path !== null) this.#files.set(path, file);
    file.record.path = path;
    this.#note(this.#renamed, file);
  }

  /**
   * @param {Set<File>} set
   * @param {File} file
   */
  #note(set, file) {
    set.add(file);
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      this.#commit(this.#changed).catch(() => {}); // it stays changed, and whoever syncs it gets the error
    }, WRITE_BACK);
  }

  /** @param {Iterable<File>} wanted */
  #commit(wanted) {
    const done = this.#commits.then(async () => {
      const renamed = [...this.#renamed];
      const files = [...new Set([...renamed, ...[...wanted].filter((file) => this.#changed.has(file))])];
      if (!files.length) return;
      const changes = files.map((file) => file.beginCommit());
      this.#renamed.clear();
      for (const file of files) this.#changed.delete(file);
      try {
        await this.#db.commit(changes);
      } catch (error) {
        for (const file of renamed) this.#renamed.add(file);
        for (const file of files) this.#changed.add(file);
        for (const file of files) this.#failed.add(file);
        this.onTrouble(error);
        throw error;
      }
      files.forEach((file, i) => file.committed(changes[i]));
      for (const file of files) this.#failed.delete(file);
      // A change of names alone, such as the removal of a file that did not fit, proves nothing.
      if (!this.#failed.size && files.length > renamed.length) this.onWhole();
    });
    this.#commits = done.catch(() => {});
    return done;
  }
}

/** @param {string} path */
function parentOf(path) {
  return path.slice(0, path.lastIndexOf("/")) || "/";
}

/** @param {unknown} error */
export function isFull(error) {
  return error instanceof DOMException && error.name === "QuotaExceededError";
}
