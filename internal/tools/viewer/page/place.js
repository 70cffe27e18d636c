// Where the user is. It lives in the URL's fragment, so a link keeps it. Only
// following stays behind in the tab's history: a link is to the moment that was shown.

const defaults = {
  tab: "log",
  session: "",
  seq: 0,
  follow: false,

  lanes: "process",
  axis: "time",
  from: 0, // the zoom, on the axis; both are 0 for the whole session
  to: 0,

  text: "",
  subject: "",
  source: "",
  kind: "",
  involving: "",

  find: "",
  id: "", // the component and the field whose history is open
  field: "",

  slot: "",
  against: "",
};

/** @typedef {typeof defaults} Place */
/** @typedef {keyof Place} Key */

const keys = /** @type {Key[]} */ (Object.keys(defaults));

/** @type {Partial<Record<Key, string[]>>} */
const choices = { tab: ["log", "saves"], lanes: ["process", "domain"], axis: ["time", "seq"] };

/** Browsers limit how often the URL may change. */
const writeDelay = 150;

/** @type {Readonly<Place>} */
export const place = read();

/** @type {{keys: Key[], react: () => void}[]} */
const watchers = [];
let writing = 0;

/**
 * Changes the place, and tells those who watch what changed.
 * @param {Partial<Place>} change
 */
export function go(change) {
  const changed = keys.filter((key) => key in change && change[key] !== place[key]);
  if (changed.length === 0) return;
  Object.assign(place, change);
  writing ||= setTimeout(write, writeDelay);
  for (const watcher of watchers) {
    if (watcher.keys.some((key) => changed.includes(key))) watcher.react();
  }
}

/**
 * Like go, but the browser's Back button returns from it.
 * @param {Partial<Place>} change
 */
export function visit(change) {
  write();
  history.pushState(null, "");
  go(change);
  write();
}

/**
 * Calls react at once, and whenever one of the keys changes.
 * @param {Key[]} keys
 * @param {() => void} react
 */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

/**
 * Ties a field of a form to a key.
 * @param {HTMLInputElement | HTMLSelectElement} input
 * @param {Key} key
 */
export function bind(input, key) {
  input.addEventListener("input", () => go({ [key]: input.value }));
  watch([key], () => {
    if (input.value !== place[key]) input.value = String(place[key]);
  });
}

function read() {
  const params = new URLSearchParams(location.hash.slice(1));
  const entries = keys.map((key) => {
    const text = params.get(key);
    const usual = defaults[key];
    if (text === null || choices[key]?.includes(text) === false) return [key, usual];
    if (typeof usual === "number") return [key, Number.isFinite(Number(text)) ? Number(text) : usual];
    return [key, text];
  });
  return /** @type {Place} */ ({ ...Object.fromEntries(entries), follow: history.state?.follow ?? false });
}

function write() {
  clearTimeout(writing);
  writing = 0;
  const unusual = keys.filter((key) => key !== "follow" && place[key] !== defaults[key]);
  history.replaceState({ follow: place.follow }, "", "#" + new URLSearchParams(unusual.map((key) => [key, String(place[key])])));
}

addEventListener("popstate", () => go(read()));
