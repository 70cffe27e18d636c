// The state at the cursor: the picture, what just changed, and every component.

import { get, request } from "./api.js";
import { byId, empty, fill, h, say } from "./dom.js";
import { count, digits, shortId } from "./format.js";
import { fromTo } from "./json.js";
import { diffLabel } from "./labels.js";
import { Latest } from "./latest.js";
import { showPicture } from "./picture.js";
import { bind, go, place, watch } from "./place.js";
import { complain, hasMessages, session, watchLog } from "./session.js";
import { TreeView } from "./tree.js";

/** @typedef {import("./api.js").State} State */

/** If the game's code takes longer to reach a moment, the recorded state stands in, in milliseconds. */
const slowReplay = 120;

const components = byId("components");
const changes = byId("changes");
const exactness = byId("exactness");
const fork = byId("fork", HTMLButtonElement);
const latest = new Latest(byId("picture"), (problem) => showNothing("No state to show", problem));
const standIn = new Latest(byId("state"), () => {}); // latest reports the same problem

/** @type {(id: string, field: string) => void} */
const pick = (id, field) => go({ id, field });
const tree = new TreeView(load, { pick, listMessages: (id) => go({ involving: id }) });

/** @param {Parameters<typeof empty>} why */
function showNothing(...why) {
  standIn.cancel();
  fill(components, empty(...why));
  fill(exactness);
  say(byId("state-note"));
  say(changes);
  showPicture("");
}

function load() {
  fork.disabled = !session.has_code || !hasMessages();
  if (!hasMessages()) return showNothing("No state yet");
  latest.run(async (signal) => {
    const params = { session: session.name, seq: place.seq, find: place.find, open: tree.open };
    const showRecorded = () =>
      standIn.run(async (signal) => {
        show(await get("state", { ...params, recorded: true }, signal), params.find);
        fill(exactness, exactness.textContent, ", replaying…");
      });
    const timer = session.has_code ? setTimeout(showRecorded, slowReplay) : 0;
    try {
      const state = await get("state", params, signal);
      standIn.cancel();
      show(state, params.find);
      showPicture(state.picture ?? "");
    } finally {
      clearTimeout(timer);
    }
  });
}

/**
 * @param {State} state
 * @param {string} find
 */
function show(state, find) {
  showExactness(state);
  showChanges(state);
  fill(components, tree.draw(state.tree, find));
  markPicked();
}

/**
 * @param {number} from
 * @param {number} to
 */
const seqs = (from, to) => (from === to ? `seq ${digits(from)}` : `seqs ${digits(from)} to ${digits(to)}`);

/** @param {State} state */
function showExactness(state) {
  exactness.className = `badge ${state.exact ? "good" : "warn"}`;
  fill(exactness, state.exact ? "exact" : `sparse: as of ${digits(state.as_of)}`);
  if (state.exact) exactness.title = state.replayed ? "Replayed by the game's code" : "Captured in the log";
  else
    exactness.title = `The log has no capture of what ${seqs(state.as_of + 1, state.through)} changed. The game's own view command shows every moment exactly.`;
  say(byId("state-note"), state.trouble);
}

/** @param {State} state */
function showChanges({ changes: diff, since, as_of, input, through }) {
  const thisStep = since === input && as_of === through;
  const rows = diff.records.flatMap((record) => {
    const row = (/** @type {string} */ field, /** @type {Node} */ change) =>
      h(
        "div",
        { className: "change", onclick: () => pick(record.id, /^[.[]/.test(field) ? field : ".") },
        h("span", "what clip", record.type, h("span", "dim", ` ${shortId(record.id)} `), field),
        change,
      );
    if (record.kind !== "changed") return [row("", diffLabel(record.kind))];
    return record.changes.map((c) => row(c.field, fromTo(c)));
  });
  const partial = diff.size > diff.records.length || diff.records.some((r) => r.kind === "changed" && r.size > r.changes.length);
  changes.hidden = false;
  fill(
    changes,
    h(
      "h3",
      "",
      thisStep || since > as_of ? "Changed in this step" : `Changed in ${seqs(since, as_of)}`,
      diff.size > 0 && h("span", "dim", count(diff.size, "component")),
    ),
    rows,
    rows.length === 0 && h("p", "more", since > as_of ? "Not captured." : "Nothing."),
    partial && h("p", "more", "Further changes are not listed."),
  );
}

function markPicked() {
  for (const row of components.querySelectorAll("div")) {
    row.ariaCurrent = row.dataset.id === place.id && row.dataset.path === place.field ? "true" : null;
  }
}

async function download() {
  const { seq } = place;
  const response = await request("fork", { session: session.name, seq });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: `seq-${seq}.db` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function startState() {
  bind(byId("find", HTMLInputElement), "find");
  if (!session.has_code) fork.title = "Downloading a moment as a slot needs the game's code: use the game's own view command";
  fork.onclick = () => download().catch(complain);
  watchLog(["seq", "find"], load);
  watch(["id", "field"], markPicked);
}
