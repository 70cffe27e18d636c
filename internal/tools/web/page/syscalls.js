// The file system under Go's package os. On js/wasm that calls the global fs, as Node.js has it.

import { Errno, isFull } from "./volume.js";

/** @import { File } from "./file.js" */
/** @import { Volume } from "./volume.js" */

/** @typedef {{file: File, flags: number, at: number}} Descriptor */
/** @typedef {{file: File, length: number}} Mapping */

const constants = { O_WRONLY: 1, O_RDWR: 2, O_CREAT: 4, O_TRUNC: 8, O_APPEND: 16, O_EXCL: 32, O_DIRECTORY: 64 };
const [FOLDER_MODE, FILE_MODE] = [0o40700, 0o100600];
const STDERR = 2;

/**
 * Gives one run of a program its files. The working folder is the root of the volume.
 * It returns what an operating system does when a process has died: that keeps all that was written.
 * @param {Volume} volume
 * @param {WebAssembly.Memory} memory the program's
 * @param {(bytes: Uint8Array) => void} print takes standard output and standard error
 * @returns {() => Promise<void>}
 */
export function serveFiles(volume, memory, print) {
  /** @type {Map<number, Descriptor>} */
  const descriptors = new Map();
  /** @type {Map<number, Mapping>} by address */
  const mappings = new Map();
  let dead = false;

  /** @param {number} fd */
  function descriptor(fd) {
    const found = descriptors.get(fd);
    if (!found) throw new Errno("EBADF");
    return found;
  }

  /**
   * Writes out what the program has stored where a file is mapped. The shorter of two maps wins.
   * @param {File} file
   */
  function settle(file) {
    const maps = [...mappings].filter(([, map]) => map.file === file).sort(([, a], [, b]) => b.length - a.length);
    if (!maps.length) return;
    const bytes = new Uint8Array(maps[0][1].length);
    for (const [address, map] of maps) bytes.set(new Uint8Array(memory.buffer, address, map.length));
    volume.change(file, () => file.write(bytes, 0)).catch(() => {}); // as with a real map, there is nobody to tell
  }

  /**
   * @param {number} fd
   * @param {Uint8Array} bytes
   * @param {number | null} position
   */
  async function write(fd, bytes, position) {
    const d = descriptor(fd);
    if (!(d.flags & (constants.O_WRONLY | constants.O_RDWR))) throw new Errno("EBADF");
    await volume.change(d.file, async () => {
      if (d.flags & constants.O_APPEND) d.at = d.file.record.size;
      if (bytes.length) await d.file.write(bytes, position ?? d.at);
      if (position === null) d.at += bytes.length;
    });
    return bytes.length;
  }

  /** @type {Record<string, (...args: any[]) => unknown>} */
  const calls = {
    /** @type {(path: string, flags: number) => Promise<number>} */
    async open(path, flags) {
      path = clean(path);
      const create = flags & constants.O_CREAT && (flags & constants.O_EXCL || !volume.has(path));
      const file = create ? volume.create(path, false) : volume.find(path);
      if (file.record.folder && flags & ~constants.O_DIRECTORY) throw new Errno("EISDIR");
      if (!file.record.folder && flags & constants.O_DIRECTORY) throw new Errno("ENOTDIR");
      let fd = STDERR + 1;
      while (descriptors.has(fd)) fd++;
      if (flags & constants.O_TRUNC) volume.change(file, () => file.truncate(0)).catch(() => {}); // which reads nothing
      descriptors.set(fd, { file, flags, at: 0 });
      file.opened++;
      return fd;
    },
    /** @type {(fd: number) => void} */
    close(fd) {
      volume.close(descriptor(fd).file);
      descriptors.delete(fd);
    },
    /** @type {(fd: number, buffer: Uint8Array, offset: number, length: number, position: number | null) => Promise<number>} */
    read(fd, buffer, offset, length, position) {
      const d = descriptor(fd);
      if (d.file.record.folder) throw new Errno("EISDIR");
      settle(d.file);
      return d.file.inTurn(async () => {
        const count = await d.file.read(buffer.subarray(offset, offset + length), position ?? d.at);
        if (position === null) d.at += count;
        return count;
      });
    },
    /** @type {(fd: number, buffer: Uint8Array, offset: number, length: number, position: number | null) => Promise<number>} */
    async write(fd, buffer, offset, length, position) {
      const bytes = buffer.subarray(offset, offset + length);
      if (fd > STDERR) return write(fd, bytes, position);
      print(bytes);
      return length;
    },
    /** @type {(fd: number, size: number) => Promise<void>} */
    ftruncate: (fd, size) => truncate(descriptor(fd).file, size),
    /** @type {(path: string, size: number) => Promise<void>} */
    truncate: (path, size) => truncate(volume.find(clean(path)), size),
    fsync: (/** @type {number} */ fd) => volume.sync(descriptor(fd).file),
    fstat: (/** @type {number} */ fd) => stat(descriptor(fd).file),
    stat: (/** @type {string} */ path) => stat(volume.find(clean(path))),
    lstat: (/** @type {string} */ path) => stat(volume.find(clean(path))),
    readdir: (/** @type {string} */ path) => volume.list(clean(path)),
    mkdir: (/** @type {string} */ path) => void volume.create(clean(path), true),
    rmdir: (/** @type {string} */ path) => volume.remove(clean(path), true),
    unlink: (/** @type {string} */ path) => volume.remove(clean(path), false),
    /** @type {(from: string, to: string) => void} */
    rename: (from, to) => volume.rename(clean(from), clean(to)),
  };

  /**
   * @param {File} file
   * @param {number} size
   */
  function truncate(file, size) {
    if (file.record.folder || size < 0) throw new Errno("EINVAL");
    return volume.change(file, () => file.truncate(size));
  }

  /**
   * Turns a call into one that takes a callback last.
   * @param {(...args: any[]) => unknown} call
   */
  function withCallback(call) {
    return async (/** @type {any[]} */ ...args) => {
      const callback = args.pop();
      const outcome = await (async () => call(...args))().then(
        (value) => [null, value],
        (error) => [errnoOf(error)],
      );
      if (!dead) callback(...outcome);
    };
  }

  /** @param {unknown} error */
  function errnoOf(error) {
    if (error instanceof Errno) return error;
    volume.onTrouble(error);
    return new Errno(isFull(error) ? "ENOSPC" : "EIO");
  }

  process.cwd = () => "/";
  Object.assign(fs, Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, withCallback(call)])), {
    constants,
    /** @type {(fd: number, bytes: Uint8Array) => void} The runtime writes a fatal error with this. */
    writeSync(fd, bytes) {
      if (fd > STDERR) write(fd, bytes.slice(), null).catch(() => {});
      else print(bytes);
    },
    // These two are for package internal/mmap.
    /** @type {(fd: number, address: number, length: number) => void} */
    map(fd, address, length) {
      mappings.set(address, { file: descriptor(fd).file, length });
    },
    /** @type {(address: number) => void} */
    unmap(address) {
      const map = mappings.get(address);
      if (map) settle(map.file);
      mappings.delete(address);
    },
  });

  return () => {
    dead = true;
    for (const { file } of mappings.values()) settle(file);
    for (const { file } of descriptors.values()) volume.close(file);
    return volume.syncAll();
  };
}

/** @param {File} file */
function stat(file) {
  return file.inTurn(() => {
    const { id, folder, size, changed } = file.record;
    const unused = { dev: 0, nlink: 1, uid: 0, gid: 0, rdev: 0, blksize: 0, blocks: 0, atimeMs: 0, ctimeMs: 0 };
    return { ...unused, ino: id, mode: folder ? FOLDER_MODE : FILE_MODE, size, mtimeMs: changed, isDirectory: () => folder };
  });
}

/** @param {string} path */
function clean(path) {
  /** @type {string[]} */
  const names = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return "/" + names.join("/");
}
