// One tab at a time has a game's storage.

/**
 * Returns once this tab has the lock, which it keeps until it is closed. If another
 * tab has it, claim calls refused. It then waits, but only while the player is
 * looking at this tab, so that the game never starts in a forgotten one.
 * @param {string} name
 * @param {() => void} refused
 */
export async function claim(name, refused) {
  if (await take(name, { ifAvailable: true })) return;
  refused();
  for (;;) {
    const changed = new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const stop = new AbortController();
    changed.then(() => stop.abort());
    if (!document.hidden && (await take(name, { signal: stop.signal }))) return;
    await changed;
  }
}

/**
 * @param {string} name
 * @param {LockOptions} options
 * @returns {Promise<boolean>}
 */
function take(name, options) {
  return new Promise((resolve, reject) => {
    const hold = (/** @type {Lock | null} */ lock) => {
      resolve(lock !== null);
      return lock && new Promise(() => {});
    };
    navigator.locks.request(name, options, hold).catch((error) => (options.signal?.aborted ? resolve(false) : reject(error)));
  });
}
