// Numbers, times and names as people read them.

export const digits = new Intl.NumberFormat("en-US").format;

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${digits(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * @param {number} from
 * @param {number} to
 */
export const seqs = (from, to) => (from === to ? `seq ${digits(from)}` : `seqs ${digits(from)} to ${digits(to)}`);

/** @param {string} phrase */
export const sentence = (phrase) => `${phrase.slice(0, 1).toUpperCase()}${phrase.slice(1)}.`;

/** @param {number} fraction */
export const percent = (fraction) => `${Math.floor(fraction * 100)}%`;

/** @param {string} id */
export const shortId = (id) => id.slice(0, 8);

/** @param {string} timestamp */
export const date = (timestamp) => new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Writes a time on the logged clock as 3:11.250, or 1:03:11.250.
 * @param {number} seconds
 * @param {number} [decimals]
 */
export function clock(seconds, decimals = 3) {
  const unit = 10 ** decimals;
  const ticks = Math.floor(seconds * unit + 1e-3);
  const whole = Math.floor(ticks / unit);
  const pad = (/** @type {number} */ n, width = 2) => String(n).padStart(width, "0");
  const minutes = Math.floor(whole / 60);
  const head = minutes < 60 ? String(minutes) : `${Math.floor(minutes / 60)}:${pad(minutes % 60)}`;
  return `${head}:${pad(whole % 60)}${decimals > 0 ? "." + pad(ticks % unit, decimals) : ""}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
