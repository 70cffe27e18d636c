// Keeps a pane on the newest of its requests.

/** How long a stale request may go on, in milliseconds. */
const patience = 200;

/** @typedef {(signal: AbortSignal) => Promise<void>} Job */

/**
 * Runs one job at a time, and skips those that a newer one has replaced. A
 * stale job gets a moment to finish, so that a pane keeps moving during a drag,
 * and is then cancelled. The pane is aria-busy until it is up to date.
 */
export class Latest {
  /** @type {Job | null} */
  #waiting = null;
  /** @type {AbortController | null} */
  #running = null;
  #deadline = 0;
  #pane;
  #fail;

  /**
   * @param {HTMLElement} pane
   * @param {(problem: string) => void} fail shows why a job failed
   */
  constructor(pane, fail) {
    this.#pane = pane;
    this.#fail = fail;
  }

  /** @param {Job} job */
  run(job) {
    this.#waiting = job;
    if (this.#running) this.#deadline ||= setTimeout(() => this.#running?.abort(), patience);
    else void this.#drain();
  }

  get busy() {
    return this.#running?.signal.aborted === false;
  }

  /** Drops every job at once. */
  cancel() {
    this.#waiting = null;
    this.#running?.abort();
  }

  async #drain() {
    this.#pane.ariaBusy = "true";
    for (let job; (job = this.#waiting);) {
      this.#waiting = null;
      const { signal } = (this.#running = new AbortController());
      try {
        await job(signal);
      } catch (error) {
        if (!signal.aborted) this.#fail(describe(error));
      }
      clearTimeout(this.#deadline);
      this.#deadline = 0;
    }
    this.#running = null;
    this.#pane.ariaBusy = "false";
  }
}

/** @param {unknown} error */
export const describe = (error) => (error instanceof Error ? error.message : String(error));
